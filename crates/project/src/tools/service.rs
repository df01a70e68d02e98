//! Recognises a service made from one of Pantheon's templates, the only kind whose start, port and route are certain.

use pantheon_protocol::Probe;

use super::Tool;
use crate::project::{Package, Scope};
use crate::shell::inside;
use crate::tree::Tree;

const PORT: u16 = 8000;
const ROUTE: &str = "/health";

pub fn probe(tree: &Tree, scope: &Scope) -> Option<Probe> {
    let (main, routes, start) = match scope.project.tool {
        Tool::Python => ("app/__main__.py", "app/routes.py", "python3 -m app"),
        Tool::Node => ("src/main.ts", "src/routes.ts", "node dist/src/main.js"),
        Tool::Go => ("main.go", "routes.go", "go run ."),
        Tool::Cargo => ("src/main.rs", "src/routes.rs", "cargo run --offline"),
        Tool::Maven | Tool::Make => return None,
    };
    let is_service = |package: &&&Package| {
        let main = tree.text(&package.folder, main);
        ["PORT must be a number", "is listening on", &format!("\"{PORT}\"")]
            .iter()
            .all(|sign| main.contains(sign))
            && tree.text(&package.folder, routes).contains(&format!("{ROUTE}\""))
            && (scope.project.tool != Tool::Node
                || tree.json(&package.folder, "package.json")["scripts"]["start"] == start)
    };
    let [service] = scope.packages.iter().filter(is_service).collect::<Vec<_>>()[..] else { return None };
    Some(Probe { start: inside(scope.project.place(service), start), port: PORT, route: ROUTE.into() })
}
