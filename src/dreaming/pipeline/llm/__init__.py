"""Reflection by a model or an agent: asking, paying, checking, and keeping what came of it."""
