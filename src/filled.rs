//! Struct literals for the report's types, which may gain fields.

/// Makes a value of a `#[non_exhaustive]` type, whose other fields keep their defaults.
macro_rules! filled {
    ($type:ty { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        let mut it = <$type>::default();
        $(it.$field = $crate::filled::filled!(@ $field $($value)?);)*
        it
    }};
    (@ $field:ident) => { $field };
    (@ $field:ident $value:expr) => { $value };
}
pub(crate) use filled;
