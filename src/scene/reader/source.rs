//! The texts that a scene is made of: its file, and each `--set`.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::message::{Problem, Span};
use super::node::Node;
use super::overrides;

/// Where a mistake lies in a scene.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The scene's name or path, or `--set` for an override.
    pub source: String,
    /// The line and the character in it, each counted from 1.
    pub start: [usize; 2],
    /// The same, just past its last character.
    pub end: [usize; 2],
}

/// The texts laid end to end, so that one span can point into any of them.
#[derive(Debug)]
pub(in crate::scene) struct Sources(Vec<SourceText>);

#[derive(Debug)]
struct SourceText {
    name: String,
    text: String,
    start: usize,
}

impl Sources {
    pub fn new(name: &str, text: &str, overrides: &[String]) -> Self {
        // Saving a file on another system must change neither its columns nor its fingerprint.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let settings = overrides.iter().map(|setting| ("--set", setting.clone()));
        let mut next = 0;
        let sources = [(name, text)].into_iter().chain(settings).map(|(name, text)| {
            let start = next;
            next += text.len() + 1;
            SourceText { name: name.to_owned(), text, start }
        });
        Self(sources.collect())
    }

    /// The file's tree, with every override spliced in.
    pub fn parse(&self) -> Result<Node, Problem> {
        let mut root = Node::parse_document(&self.0[0].text)?;
        for setting in &self.0[1..] {
            overrides::apply(&mut root, &setting.text, setting.start)?;
        }
        Ok(root)
    }

    pub fn text(&self, span: &Span) -> &str {
        let (source, span) = self.find(span);
        &source.text[span]
    }

    pub fn is_override(&self, span: &Span) -> bool {
        span.start > self.0[0].text.len()
    }

    /// Where a span starts, as `plume.toml:12`.
    pub fn locate(&self, span: &Span) -> String {
        let (source, within) = self.find(span);
        if self.is_override(span) {
            return format!("--set {}", source.text);
        }
        format!("{}:{}", source.name, 1 + source.text[..within.start].matches('\n').count())
    }

    /// The same place, as the library gives it.
    pub fn position(&self, span: &Span) -> Position {
        let (source, within) = self.find(span);
        let [start, end] = [within.start, within.end].map(|byte| {
            let before = &source.text[..byte];
            let line = before.rsplit('\n').next().unwrap_or_default();
            [1 + before.matches('\n').count(), 1 + line.chars().count()]
        });
        Position { source: source.name.clone(), start, end }
    }

    /// The message for the user: what is wrong, the line with carets under it, and what to do.
    pub fn render(&self, problem: &Problem) -> String {
        let (source, span) = self.find(&problem.span);
        let snippet = Snippet::source(&source.text)
            .path(&source.name)
            .annotation(AnnotationKind::Primary.span(span));
        let report = Level::ERROR
            .primary_title(&problem.message)
            .element(snippet)
            .elements(problem.help.iter().map(|help| Level::HELP.message(help)))
            .elements(problem.note.iter().map(|note| Level::NOTE.message(note)));
        Renderer::plain().render(&[report])
    }

    fn find(&self, span: &Span) -> (&SourceText, Span) {
        let source = &self.0[self.0.partition_point(|source| source.start <= span.start) - 1];
        let start = source.text.floor_char_boundary(span.start - source.start);
        let end = source.text.ceil_char_boundary(span.end.saturating_sub(source.start));
        (source, start..end.max(start))
    }
}
