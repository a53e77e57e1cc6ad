"""Turns records into something to read: lines for a terminal, Markdown or HTML.

Text from a transcript, a model or a file may hold control characters. It must pass through
`escape_controls`, as it does in `formatting.wrap` and `formatting.with_tilde`, before it is shown.
"""
