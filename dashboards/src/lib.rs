//! Draws a firstfault report as a terminal dashboard, text, Markdown or HTML.
