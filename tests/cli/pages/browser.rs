//! A page in headless Chromium, worked by keys, mouse and finger through the DevTools protocol.
//!
//! Events that a script dispatches would not do: they move no focus, work no control and scroll nothing.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Folder, outside};

/// For a machine that is busy with other tests. A test that passes never waits it out.
const PATIENCE: Duration = Duration::from_secs(60);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
                     --disable-sync --disable-background-networking --disable-component-update \
                     --disable-back-forward-cache";

/// The protocol's bits for modifier keys.
pub const ALT: u8 = 1;
pub const CONTROL: u8 = 2;
pub const META: u8 = 4;

/// In CSS pixels, from the window's top left.
pub type Point = [f64; 2];

pub struct Browser {
    chromium: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    session: Option<Value>,
    pub folder: Folder,
}

impl Browser {
    /// A blank window of 1280×900, beside the plume's scene. `None` means that the test is skipped.
    pub fn start() -> Option<Self> {
        let program = outside("PLUMETRACE_CHROMIUM")?;
        let folder = Folder::with_plume();
        // Chromium reads commands from descriptor 3 and replies on 4.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 >&2"#]).arg(program);
        command.args(FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", folder.path("profile").display()));
        if folder.path(".").metadata().unwrap().uid() == 0 {
            command.arg("--no-sandbox"); // Chromium will not start as root otherwise.
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut chromium = command.spawn().unwrap();
        let replies = BufReader::new(chromium.stdout.take().unwrap());
        let mut browser = Self { chromium, replies, last_id: 0, session: None, folder };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.resize(1280, 900);
        Some(browser)
    }

    /// Fails the test if the page's own script has thrown.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.chromium.stdin.as_mut().unwrap().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended during {method}");
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            assert_ne!(reply["method"], "Runtime.exceptionThrown", "{reply}");
            if reply["id"] == self.last_id {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }

    /// Opens one of the folder's files.
    pub fn open(&mut self, name: &str) {
        self.go_to(&format!("file://{}", self.folder.path(name).display()));
    }

    pub fn go_to(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
        self.expect("document.readyState", "complete");
    }

    /// Goes to another page and back. The first is loaded anew, as one on a disk always is.
    pub fn leave_and_go_back(&mut self) {
        self.folder.write("elsewhere.html", "<p>Elsewhere");
        self.open("elsewhere.html");
        let history = self.call("Page.getNavigationHistory", json!({}));
        let before = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize - 1];
        self.call("Page.navigateToHistoryEntry", json!({"entryId": before["id"]}));
        self.expect("[location.href, document.readyState]", json!([before["url"], "complete"]));
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn become_a_phone(&mut self) {
        self.resize(360, 640);
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true}));
    }

    /// The value of some JavaScript, in which `$` and `$$` find the first match and all of them.
    #[track_caller]
    pub fn ask(&mut self, script: &str) -> Value {
        let question = json!({
            "expression": script, "returnByValue": true, "awaitPromise": true,
            "includeCommandLineAPI": true,
        });
        let mut answer = self.call("Runtime.evaluate", question);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Waits until `script` has the value.
    #[track_caller]
    pub fn expect(&mut self, script: &str, value: impl Into<Value>) {
        let (value, started) = (value.into(), Instant::now());
        while self.ask(script) != value && started.elapsed() < PATIENCE {
            sleep(Duration::from_millis(10));
        }
        assert!(started.elapsed() < PATIENCE, "{script} is {}, not {value}", self.ask(script));
    }

    /// Asserts that `script` comes to the value, and still has it after several frames of playing.
    #[track_caller]
    pub fn expect_to_stay(&mut self, script: &str, value: impl Into<Value>) {
        let value = value.into();
        self.expect(script, value.clone());
        for _ in 0..6 {
            self.ask("new Promise((wake) => setTimeout(wake, 30))");
            assert_eq!(self.ask(script), value, "{script}");
        }
    }

    /// Scrolls an element into view, and gives the point a share of the way across its middle.
    pub fn point_on(&mut self, selector: &str, share: f64) -> Point {
        let script = format!(
            "$({selector:?}).scrollIntoView({{ block: 'center' }});
             new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))
               .then(() => document.querySelector({selector:?}).getBoundingClientRect())
               .then((box) => [box.x + {share} * box.width, box.y + box.height / 2])"
        );
        serde_json::from_value(self.ask(&script)).unwrap()
    }

    pub fn point_at(&mut self, selector: &str) {
        let middle = self.point_on(selector, 0.5);
        self.move_mouse(middle);
    }

    pub fn move_mouse(&mut self, [x, y]: Point) {
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
    }

    pub fn click(&mut self, selector: &str, share: f64) {
        let [x, y] = self.point_on(selector, share);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn drag(&mut self, [x, y]: Point, [across, down]: Point) {
        for (kind, share) in [
            ("mousePressed", 0.0),
            ("mouseMoved", 0.5),
            ("mouseMoved", 1.0),
            ("mouseReleased", 1.0),
        ] {
            let event = json!({"type": kind, "x": x + share * across, "y": y + share * down, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Puts a finger down, moves it by `travel` and lifts it. With no travel it is a tap.
    pub fn touch(&mut self, [x, y]: Point, travel: Point) {
        const MOVES: u8 = 20;
        for nth in 0..=MOVES {
            let [across, down] = travel.map(|length| length * f64::from(nth) / f64::from(MOVES));
            let kind = if nth == 0 { "touchStart" } else { "touchMove" };
            let event = json!({"type": kind, "touchPoints": [{"x": x + across, "y": y + down}]});
            if nth == 0 || travel != [0.0; 2] {
                self.call("Input.dispatchTouchEvent", event);
            }
        }
        if travel != [0.0; 2] {
            // A finger that is lifted on the move flings the page, and the next tap only stops that.
            sleep(Duration::from_millis(300));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    pub fn press(&mut self, key: &str) {
        self.press_with(0, key);
    }

    pub fn press_with(&mut self, modifiers: u8, key: &str) {
        let (code, text) = match key {
            " " => (32, " "),
            "ArrowLeft" => (37, ""),
            "ArrowRight" => (39, ""),
            "ArrowDown" => (40, ""),
            _ => panic!("the key {key} has no code here"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({
                "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code,
                "modifiers": modifiers,
            });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Picks a menu's item `steps` below the present one, which leaves the menu with the focus.
    pub fn go_down_menu(&mut self, selector: &str, steps: usize) {
        self.ask(&format!("$({selector:?}).focus()"));
        (0..steps).for_each(|_| self.press("ArrowDown"));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium quits when its pipe of commands closes, and then its profile can be deleted.
        drop(self.chromium.stdin.take());
        self.chromium.wait().unwrap();
    }
}
