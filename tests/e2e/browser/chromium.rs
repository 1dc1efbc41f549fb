//! A headless Chromium, by way of chromedriver's WebDriver protocol.

use std::{os::unix::process::CommandExt, process::Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use crate::harness::eventually;

const BACKSPACE: &str = "\u{e003}";
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const END: &str = "\u{e010}";
pub const PAGE_DOWN: &str = "\u{e00f}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";

/// A program that says where it listens. It and its children are killed when it is dropped.
pub struct Server {
    child: Child,
    _output: Lines<BufReader<ChildStdout>>,
    pub port: u16,
    /// The line that announced it.
    pub line: String,
}

impl Server {
    /// `announcement` captures the port.
    pub async fn start(mut command: Command, announcement: &str) -> Self {
        command.as_std_mut().process_group(0);
        let started = command.stdout(Stdio::piped()).spawn();
        let mut child = started.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let announcement = Regex::new(announcement).unwrap();
        loop {
            let line = output.next_line().await.unwrap().expect("it exited");
            if let Some(found) = announcement.captures(&line) {
                let port = found[1].parse().unwrap();
                return Self { child, _output: output, port, line };
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let group = format!("-{}", self.child.id().unwrap());
        let _ = std::process::Command::new("kill").args(["-s", "KILL", "--", &group]).status();
    }
}

pub struct Chromium {
    http: reqwest::Client,
    session: String,
    _driver: Server,
    _files: TempDir,
}

impl Chromium {
    pub async fn start() -> Self {
        let files = TempDir::with_prefix("laycan-").unwrap();
        let mut driver = Command::new("chromedriver");
        driver.arg("--port=0").env("TMPDIR", files.path()).env("TZ", "Europe/Berlin");
        let driver = Server::start(driver, r"successfully on port (\d+)").await;
        let mut browser = Self {
            http: crate::harness::http_client(),
            session: format!("http://127.0.0.1:{}/session", driver.port),
            _driver: driver,
            _files: files,
        };
        let args = [
            "--headless",
            // Its sandbox refuses to run as root, which CI is.
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "WARNING"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}})).await;
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1280, 860).await;
        browser
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.http.post(format!("{}{path}", self.session));
        let response = request.json(&body).send().await.unwrap();
        let (status, mut answer) = (response.status(), response.json::<Value>().await.unwrap());
        assert!(status.is_success(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }

    pub async fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": params})).await
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).await;
    }

    pub async fn reload(&self) {
        self.post("/refresh", json!({})).await;
    }

    /// Clicks a button, and says yes to its question.
    pub async fn confirm(&self, selector: &str) {
        self.click(selector).await;
        self.post("/alert/accept", json!({})).await;
    }

    /// Types over what the field holds.
    pub async fn fill(&self, selector: &str, text: &str) {
        self.evaluate(&format!("$({selector:?}).focus(), $({selector:?}).select()")).await;
        self.press(&format!("{BACKSPACE}{text}")).await;
    }

    /// Presses the `mouse` or a `touch` so many hundredths across the element, and lets go at `to`.
    pub async fn drag(&self, pointer: &str, selector: &str, from: i64, to: i64) {
        let place = format!(
            "$({selector:?}).scrollIntoView({{block: 'center'}}), $({selector:?}).getBoundingClientRect().toJSON()"
        );
        let place = self.evaluate(&place).await;
        let [x, y, width, height] =
            ["x", "y", "width", "height"].map(|it| place[it].as_f64().unwrap() as i64);
        let at =
            |part| json!({"type": "pointerMove", "x": x + width * part / 100, "y": y + height / 2});
        let steps = json!([at(from), {"type": "pointerDown", "button": 0}, at(to), {"type": "pointerUp", "button": 0}]);
        let source = json!({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": steps});
        self.post("/actions", json!({"actions": [source]})).await;
    }

    /// In `expression`, `$` finds an element.
    pub async fn evaluate(&self, expression: &str) -> Value {
        let script = format!("const $ = (it) => document.querySelector(it); return {expression}");
        self.post("/execute/sync", json!({"script": script, "args": []})).await
    }

    /// Waits until the element shows `phrase`, and gives all that it shows.
    pub async fn reads(&self, selector: &str, phrase: &str) -> String {
        eventually(&format!("{selector} to read {phrase:?}"), async || {
            let text = self.evaluate(&format!("$({selector:?})?.innerText")).await;
            let text = text.as_str().unwrap_or_default().to_owned();
            if text.contains(phrase) { Ok(text) } else { Err(text) }
        })
        .await
    }

    pub async fn click(&self, selector: &str) {
        let found =
            self.post("/element", json!({"using": "css selector", "value": selector})).await;
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({})).await;
    }

    pub async fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keys", "actions": strokes.collect::<Vec<_>>()});
        self.post("/actions", json!({"actions": [keyboard]})).await;
    }

    /// Presses Tab until the element has the focus.
    pub async fn tab_to(&self, selector: &str) {
        for _ in 0..64 {
            self.press(TAB).await;
            if self.evaluate(&format!("document.activeElement.matches({selector:?})")).await == true
            {
                return;
            }
        }
        panic!("Tab does not reach {selector}");
    }

    /// The errors and warnings in its console since the last call.
    pub async fn complaints(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"})).await
    }

    /// `SCREENSHOTS=directory` keeps it there.
    pub async fn keep_picture(&self, name: &str) {
        let Some(directory) = std::env::var_os("SCREENSHOTS") else { return };
        let shot = self.devtools("Page.captureScreenshot", json!({})).await;
        let picture = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        std::fs::write(std::path::Path::new(&directory).join(name), picture).unwrap();
    }
}
