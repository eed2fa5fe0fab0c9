//! Recognises a file by its content, and reads each log in it.
