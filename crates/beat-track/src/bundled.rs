//! The bundled music models.
