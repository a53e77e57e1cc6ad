"""Has pytest explain a failed assertion in the shared helpers, as it does in a test."""

import pytest

pytest.register_assert_rewrite("support.tidying")
