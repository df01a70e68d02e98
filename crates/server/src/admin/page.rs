//! Renders the templates. Every value is escaped, and none is ever marked as safe.

use std::sync::LazyLock;

use axum::response::{Html, IntoResponse, Response};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::Token;
use serde_json::json;

use super::text;
use crate::api::status_of;

/// How many rows a list shows at once.
pub const ROWS: u32 = 50;

macro_rules! templates {
    ($($name:literal),*) => {
        [$((concat!($name, ".html"), include_str!(concat!("templates/", $name, ".html")))),*]
    };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.add_filter("count", text::count);
    environment.add_filter("dollars", text::dollars);
    environment.add_filter("in_query", text::in_query);
    environment.add_filter("time", text::time);
    environment.add_function("lasting", text::lasting);
    let all = templates![
        "acceptance",
        "audit",
        "commands",
        "diff",
        "error",
        "job",
        "jobs",
        "layout",
        "log",
        "parts",
        "sign-in",
        "spend",
        "users"
    ];
    for (name, source) in all {
        environment.add_template(name, source).expect("a test compiles the templates");
    }
    environment
});

pub type PageResult = Result<Response, PageError>;

pub struct PageError(pub Failure);

impl<E: Into<Failure>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, failure) = (status_of(self.0.code), self.0);
        if failure.code == ErrorCode::Internal {
            tracing::error!("{failure}");
        }
        let values = json!({"title": status.canonical_reason(), "failure": failure});
        (status, render("error.html", None, &values).map_err(|_| failure.detail)).into_response()
    }
}

pub fn show(template: &str, admin: &Token, values: &serde_json::Value) -> PageResult {
    Ok(render(template, Some(&admin.owner), values)?.into_response())
}

pub fn render(
    template: &str,
    admin: Option<&str>,
    values: &serde_json::Value,
) -> Result<Html<String>, Failure> {
    let values =
        context! { admin => admin, version => env!("CARGO_PKG_VERSION"), ..Value::from(Serde(values)) };
    let html = TEMPLATES.get_template(template).and_then(|template| template.render(values));
    // On the whole page, so that no template can forget it.
    Ok(Html(text::reveal(&html.map_err(Failure::internal)?)))
}

/// Cuts a list that was read with one row to spare, and says whether more follow.
pub fn cut_to_page<T>(rows: &mut Vec<T>) -> bool {
    let has_more = rows.len() > ROWS as usize;
    rows.truncate(ROWS as usize);
    has_more
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_templates_compile_and_none_turns_escaping_off() {
        for (name, template) in TEMPLATES.templates() {
            let source = template.source().replace(' ', "");
            assert!(!source.contains("|safe") && !source.contains("autoescape"), "{name}");
        }
        let Html(html) =
            render("sign-in.html", None, &json!({"next": "\"><b>", "refusal": "<i>\u{202e}"})).unwrap();
        assert!(html.contains("&quot;&gt;&lt;b&gt;") && html.contains("&lt;i&gt;⟨U+202E⟩"), "{html}");
    }
}
