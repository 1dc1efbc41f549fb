//! The code blocks of the README and of `docs/`. `docs/testing.md` says how they are marked.

use std::{fs, path::Path};

pub struct Block {
    pub page: String,
    pub line: usize,
    pub language: String,
    pub text: String,
    /// If it is marked to be run: what it must exit with.
    pub exit: Option<i32>,
    #[allow(dead_code, reason = "only the end-to-end tests run blocks")]
    pub needs_kubelet: bool,
}

impl Block {
    pub fn place(&self) -> String {
        format!("{}:{}", self.page, self.line)
    }

    /// What a reader would type, if it is for a shell.
    pub fn script(&self) -> Option<String> {
        match self.language.as_str() {
            "sh" | "bash" => Some(self.text.clone()),
            "console" => {
                let (mut script, mut heredoc) = (String::new(), false);
                for line in self.text.lines() {
                    let continues = heredoc || script.ends_with("\\\n") || script.ends_with("|\n");
                    if let Some(typed) = line.strip_prefix("$ ").or(continues.then_some(line)) {
                        heredoc = (heredoc || typed.contains("<<")) && typed != "EOF";
                        script.extend([typed, "\n"]);
                    }
                }
                Some(script)
            }
            _ => None,
        }
    }
}

/// In the order of each page.
pub fn blocks() -> Vec<Block> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root.into(), root.join("docs")].map(|dir| fs::read_dir(dir).unwrap());
    let mut pages: Vec<_> = files.into_iter().flatten().map(|it| it.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|it| it == "md"));
    pages.sort();
    let mut blocks = Vec::new();
    for path in pages {
        let text = fs::read_to_string(&path).unwrap();
        let (mut lines, mut mark) = (text.lines().enumerate(), "");
        while let Some((index, line)) = lines.next() {
            let Some((indent, language)) =
                line.split_once("```").filter(|it| it.0.trim().is_empty())
            else {
                mark = line.trim();
                continue;
            };
            let body = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
            let text =
                body.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"]).collect();
            let exit = mark.strip_prefix("<!-- run").map(|rest| {
                let code = rest.trim_end_matches(" -->").strip_prefix(": exit ");
                code.map_or(0, |code| code.parse().unwrap())
            });
            let needs_kubelet = mark == "<!-- run: on a kubelet -->";
            if std::mem::take(&mut mark) != "<!-- unchecked -->" {
                blocks.push(Block {
                    page: path.strip_prefix(root).unwrap().display().to_string(),
                    line: index + 1,
                    language: language.into(),
                    text,
                    exit,
                    needs_kubelet,
                });
            }
        }
    }
    blocks
}
