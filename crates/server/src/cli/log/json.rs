//! One flat JSON object to a line. Values are scrubbed before they are encoded, so scrubbing can neither miss an
//! escaped secret nor break a line.

use std::fmt::Debug;
use std::io::{self, Write};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::scrub::Scrubber;

pub struct JsonLines(pub Scrubber);

/// What a span adds to the lines within it. Its `id` stands under the span's own name.
struct OfSpan(Map<String, Value>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut fields = Fields { scrubber: &self.0, values: Map::new() };
        attributes.record(&mut fields);
        if let Some(id) = fields.values.remove("id") {
            fields.values.insert(span.name().to_owned(), id);
        }
        span.extensions_mut().insert(OfSpan(fields.values));
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut line = Fields { scrubber: &self.0, values: Map::new() };
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(OfSpan(values)) = span.extensions().get::<OfSpan>() {
                line.values.extend(values.clone());
            }
        }
        event.record(&mut line);
        let metadata = event.metadata();
        line.put("time", format!("{:.6}", jiff::Timestamp::now()));
        line.put("level", metadata.level().as_str().to_ascii_lowercase());
        line.put("target", metadata.target());
        if let Ok(mut bytes) = serde_json::to_vec(&line.values) {
            bytes.push(b'\n');
            let _there_is_nowhere_to_say_so = io::stderr().write_all(&bytes);
        }
    }
}

struct Fields<'a> {
    scrubber: &'a Scrubber,
    values: Map<String, Value>,
}

impl Fields<'_> {
    fn put(&mut self, name: &str, value: impl Into<Value>) {
        self.values.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.put(field.name(), self.scrubber.scrub(format!("{value:?}")));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.put(field.name(), self.scrubber.scrub(value.to_owned()));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.put(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.put(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.put(field.name(), value);
    }
}
