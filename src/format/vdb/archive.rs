//! A file's table of contents: each grid's name, type, metadata and transform.

use glam::{DAffine3, DMat3, DMat4};

use super::cursor::Cursor;
use super::tree::Tree;
use super::values::{Number, ValueFormat};
use crate::format::FormatError;

pub(super) const MAGIC: [u8; 8] = *b" BDV\0\0\0\0";
/// 222 gave each grid its own compression, and 225 added grids of halves.
const VERSIONS: std::ops::RangeInclusive<u32> = 222..=225;
pub(super) const UUID_LENGTH: usize = 36;
/// Ends the type of a grid whose values were rounded to half precision for the file.
pub(super) const HALF_SUFFIX: &str = "_HalfFloat";
/// Comes between a name and the number that tells grids of that name apart.
const NAME_SEPARATOR: u8 = 0x1e;

pub(super) struct Archive<'a> {
    pub metadata: Metadata<'a>,
    pub grids: Vec<Grid<'a>>,
}

/// Names and the bytes of their values.
pub(super) struct Metadata<'a>(Vec<(&'a [u8], &'a [u8])>);

pub(super) struct Grid<'a> {
    /// Safe to print.
    pub name: String,
    unique_name: &'a [u8],
    /// What OpenVDB calls the type, such as `FloatGrid`.
    pub kind: String,
    pub metadata: Metadata<'a>,
    /// Absent for a frustum.
    pub transform: Option<DAffine3>,
    /// It shares the tree of an earlier grid.
    pub is_instance: bool,
    /// Absent for a type that is only listed.
    pub layout: Option<ValueFormat>,
    tree_start: Cursor<'a>,
}

impl<'a> Archive<'a> {
    pub(super) fn parse(file: &'a [u8]) -> Result<Self, FormatError> {
        recognize(file)?;
        let mut cursor = Cursor::new(file);
        cursor.array::<8>()?;
        let version = cursor.u32()?;
        if !VERSIONS.contains(&version) {
            return Err(FormatError(format!(
                "its OpenVDB file version is {version}, and plumetrace reads {} to {}",
                VERSIONS.start(),
                VERSIONS.end()
            )));
        }
        let _library_version = cursor.array::<8>()?;
        let has_offsets = cursor.byte()? != 0;
        cursor.array::<UUID_LENGTH>()?;
        let metadata = Metadata::parse(&mut cursor)?;
        let mut grids = Vec::new();
        for _ in 0..cursor.u32()? {
            let unique_name = cursor.counted()?;
            let grid = Grid::parse(&mut cursor, unique_name, has_offsets, &grids);
            grids.push(grid.map_err(|cause| in_grid(&name_of(unique_name), cause))?);
        }
        Ok(Self { metadata, grids })
    }
}

/// Tells the files that are often taken for OpenVDB what they are.
fn recognize(file: &[u8]) -> Result<(), FormatError> {
    let cause = if file.is_empty() {
        "it is empty"
    } else if file.starts_with(&MAGIC) || MAGIC.starts_with(file) {
        return Ok(());
    } else if file.starts_with(b"version https://git-lfs") {
        "it is a Git LFS pointer, not the volume itself; fetch that with `git lfs pull`"
    } else if file.starts_with(b"NanoVDB") {
        "it is a NanoVDB file; convert it to OpenVDB with `nanovdb_convert`"
    } else if file.starts_with(&[0x1f, 0x8b]) || file.starts_with(b"PK\x03\x04") {
        "it is a compressed archive, not an OpenVDB file; unpack it first"
    } else {
        "it is not an OpenVDB file"
    };
    Err(FormatError::new(cause))
}

/// Text from a file must not steer a terminal, nor fill it.
fn printable(bytes: &[u8]) -> String {
    const LONGEST: usize = 256;
    String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)])
        .replace(char::is_control, "\u{fffd}")
}

fn name_of(unique_name: &[u8]) -> String {
    printable(unique_name.split(|&byte| byte == NAME_SEPARATOR).next().unwrap_or_default())
}

fn in_grid(name: &str, cause: FormatError) -> FormatError {
    FormatError(format!("{cause} (in grid `{name}`)"))
}

impl<'a> Metadata<'a> {
    fn parse(cursor: &mut Cursor<'a>) -> Result<Self, FormatError> {
        let mut entries = Vec::new();
        for _ in 0..cursor.u32()? {
            let (name, _type, value) = (cursor.counted()?, cursor.counted()?, cursor.counted()?);
            entries.push((name, value));
        }
        Ok(Self(entries))
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|entry| entry.0 == name.as_bytes()).map(|entry| entry.1)
    }
}

impl<'a> Grid<'a> {
    /// Leaves the cursor at the next grid.
    fn parse(
        cursor: &mut Cursor<'a>,
        unique_name: &'a [u8],
        has_offsets: bool,
        earlier: &[Self],
    ) -> Result<Self, FormatError> {
        let tree_type = printable(cursor.counted()?);
        let parent_name = cursor.counted()?;
        let (_start, _leaves_start, end) = (cursor.i64()?, cursor.i64()?, cursor.i64()?);
        let compression = cursor.u32()?;
        let metadata = Metadata::parse(cursor)?;
        let transform = parse_transform(cursor)?;
        let (kind, numbers) = classify(tree_type.trim_end_matches(HALF_SUFFIX));
        let as_half = tree_type.ends_with(HALF_SUFFIX);
        let mut grid = Self {
            name: name_of(unique_name),
            unique_name,
            kind,
            metadata,
            transform,
            is_instance: !parent_name.is_empty(),
            layout: numbers.map(|(number, components)| ValueFormat {
                number,
                components,
                as_half,
                compression,
            }),
            tree_start: *cursor,
        };
        if grid.is_instance {
            let parent = earlier.iter().find(|other| other.unique_name == parent_name);
            let parent =
                parent.ok_or_else(|| cursor.damaged("it copies a grid that is missing"))?;
            (grid.layout, grid.tree_start) = (parent.layout, parent.tree_start);
        } else if has_offsets {
            let length =
                u64::try_from(end).ok().and_then(|end| end.checked_sub(cursor.position() as u64));
            cursor.take(length.ok_or_else(|| cursor.damaged("a grid ends before it starts"))?)?;
        } else if let Some(layout) = grid.layout {
            Tree::parse(cursor, layout)?;
        } else {
            return Err(FormatError(format!(
                "it was written as a stream, in which a {} cannot be skipped",
                grid.kind
            )));
        }
        Ok(grid)
    }

    /// Such as `fog volume`, `level set` or `staggered`.
    pub(super) fn class(&self) -> Option<String> {
        self.metadata.get("class").map(printable)
    }

    pub(super) fn is_level_set(&self) -> bool {
        self.class().as_deref() == Some("level set")
    }

    pub(super) fn index_to_world(&self) -> Result<DAffine3, FormatError> {
        self.transform.ok_or_else(|| {
            FormatError(format!(
                "grid `{}` has a frustum transform (NonlinearFrustumMap); resample it onto a regular grid",
                self.name
            ))
        })
    }

    /// Runs `work` on the tree of a grid that has a layout, and names the grid in any error.
    pub(super) fn with_tree<T>(
        &self,
        work: impl FnOnce(Tree<'a>) -> Result<T, FormatError>,
    ) -> Result<T, FormatError> {
        let layout =
            self.layout.ok_or_else(|| FormatError(format!("a {} cannot be read", self.kind)));
        let tree = layout.and_then(|layout| Tree::parse(&mut self.tree_start.clone(), layout));
        tree.and_then(work).map_err(|cause| in_grid(&self.name, cause))
    }
}

/// The usual name of a type of tree, and the numbers in each value of one that can be read.
fn classify(tree_type: &str) -> (String, Option<(Number, usize)>) {
    let value_type = tree_type.strip_prefix("Tree_").and_then(|rest| rest.strip_suffix("_5_4_3"));
    let (kind, numbers) = match value_type.unwrap_or_default() {
        "float" => ("FloatGrid", Some((Number::Float, 1))),
        "double" => ("DoubleGrid", Some((Number::Double, 1))),
        "half" => ("HalfGrid", Some((Number::Half, 1))),
        "vec3s" => ("Vec3SGrid", Some((Number::Float, 3))),
        "vec3d" => ("Vec3DGrid", Some((Number::Double, 3))),
        "int32" => ("Int32Grid", None),
        "int64" => ("Int64Grid", None),
        "vec3i" => ("Vec3IGrid", None),
        "bool" => ("BoolGrid", None),
        "mask" => ("MaskGrid", None),
        "ptdataidx32" => ("PointDataGrid", None),
        "ptidx32" => ("PointIndexGrid", None),
        _ => (tree_type, None),
    };
    (kind.to_owned(), numbers)
}

/// `None` for a frustum.
fn parse_transform(cursor: &mut Cursor) -> Result<Option<DAffine3>, FormatError> {
    let start = *cursor;
    if cursor.counted()? == b"NonlinearFrustumMap" {
        let _box_taper_and_depth = cursor.array::<64>()?;
        return parse_affine(cursor).map(|_| None);
    }
    *cursor = start;
    let transform = parse_affine(cursor)?;
    if is_sound(transform) {
        Ok(Some(transform))
    } else {
        Err(start.damaged("the transform gives voxels no size, or no finite place"))
    }
}

fn parse_affine(cursor: &mut Cursor) -> Result<DAffine3, FormatError> {
    let start = *cursor;
    let scale = |cursor: &mut Cursor| {
        let scale = cursor.vector()?;
        let _four_vectors_derived_from_it = cursor.array::<96>()?;
        Ok::<_, FormatError>(DMat3::from_diagonal(scale))
    };
    Ok(match cursor.counted()? {
        b"TranslationMap" => DAffine3::from_translation(cursor.vector()?),
        b"ScaleMap" | b"UniformScaleMap" => DAffine3::from_mat3(scale(cursor)?),
        b"ScaleTranslateMap" | b"UniformScaleTranslateMap" => {
            DAffine3 { translation: cursor.vector()?, matrix3: scale(cursor)? }
        }
        b"AffineMap" | b"UnitaryMap" => {
            // OpenVDB multiplies row vectors, so its rows are our columns.
            let mut columns = [0.0; 16];
            for entry in &mut columns {
                *entry = cursor.f64()?;
            }
            DAffine3::from_mat4(DMat4::from_cols_array(&columns))
        }
        other => return Err(start.damaged(format!("`{}` is no transform", printable(other)))),
    })
}

/// Whether a transform from indices keeps within the renderer's single precision.
pub(super) fn is_sound(transform: DAffine3) -> bool {
    const SIZES: std::ops::RangeInclusive<f64> = 1e-12..=1e12;
    let has_sound_axes =
        |matrix: DMat3| (0..3).all(|axis| SIZES.contains(&matrix.col(axis).length()));
    let is_near = transform.translation.length() <= *SIZES.end();
    has_sound_axes(transform.matrix3) && has_sound_axes(transform.matrix3.inverse()) && is_near
}
