//! What a column holds, and rows of it.

use std::sync::Arc;

use crate::{Error, Result};

/// The four types that the schema uses. A NULL has one too, since PostgreSQL asks for it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Integer(None) | Self::Real(None) | Self::Text(None) | Self::Bytes(None))
    }
}

pub(crate) trait FromValue: Sized {
    /// `None` if the value is of another type.
    fn from_value(value: Value) -> Option<Self>;
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: Row) -> Result<Self>;
}

macro_rules! convert {
    ($($variant:ident: $type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value))
            }
        }

        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(value) = value { value } else { None }
            }
        }

        /// The row's first column.
        impl FromRow for $type {
            fn from_row(mut row: Row) -> Result<Self> {
                row.take(0)
            }
        }
    )*};
}

convert!(Integer: i64, Real: f64, Text: String, Bytes: Vec<u8>);

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Option<&str>> for Value {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(str::to_owned))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

#[derive(Debug)]
pub(crate) struct Row {
    pub columns: Arc<[String]>,
    pub values: Vec<Value>,
}

impl Row {
    pub fn get<T: FromValue>(&self, column: &str) -> Result<T> {
        let value = self.columns.iter().zip(&self.values).find(|(name, _)| *name == column);
        value.and_then(|(_, value)| T::from_value(value.clone())).ok_or_else(|| unexpected(column))
    }

    fn take<T: FromValue>(&mut self, at: usize) -> Result<T> {
        let value = self.values.get_mut(at).map(|value| std::mem::replace(value, Value::Text(None)));
        value
            .and_then(T::from_value)
            .ok_or_else(|| unexpected(self.columns.get(at).map_or("", String::as_str)))
    }
}

fn unexpected(column: &str) -> Error {
    Error::Database(format!("the column `{column}` is missing, or of an unexpected type"))
}

impl FromRow for Row {
    fn from_row(row: Row) -> Result<Self> {
        Ok(row)
    }
}

impl<T: FromValue> FromRow for Option<T> {
    fn from_row(mut row: Row) -> Result<Self> {
        row.take(0)
    }
}

impl<A: FromValue, B: FromValue> FromRow for (A, B) {
    fn from_row(mut row: Row) -> Result<Self> {
        Ok((row.take(0)?, row.take(1)?))
    }
}

impl<A: FromValue, B: FromValue, C: FromValue> FromRow for (A, B, C) {
    fn from_row(mut row: Row) -> Result<Self> {
        Ok((row.take(0)?, row.take(1)?, row.take(2)?))
    }
}
