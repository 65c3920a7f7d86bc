"""An index that finds any part of a text, in any script. It needs no extension of Postgres."""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.lookups import DataContains
from django.db.models import Func, Index, Q, TextField, Value
from django.db.models.functions import Cast, Substr, Upper

LENGTH = 3


class Trigrams(Func):
    """Every three characters in a row that hold no space, in capitals, with some shorter leftovers."""

    output_field = ArrayField(TextField())

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **options: Any) -> Any:
        text, parameters = compiler.compile(Upper(Cast(self.source_expressions[0], TextField())))
        shifted = (
            rf"regexp_replace(substr({text}, {n + 1}), '.{{{LENGTH}}}', '\& ', 'g')" for n in range(LENGTH)
        )
        joined = " || ' ' || ".join(shifted)
        return f"string_to_array({joined}, ' ')", tuple(parameters) * LENGTH


def word_indexes(prefix: str, *fields: str) -> list[Index]:
    """Give these to a model that grows large, for its own `search_fields`."""
    return [GinIndex(Trigrams(field), name=f"{prefix}_{field}_words"[:30]) for field in fields]


def has_word_indexes(model: Any) -> bool:
    return any(isinstance(part, Trigrams) for index in model._meta.indexes for part in index.expressions)


def may_hold(path: str, word: str) -> Q:
    """Match every row whose field holds `word`, of at least `LENGTH` characters, and few others."""
    trigrams = (Substr(Upper(Value(word)), start + 1, LENGTH) for start in range(len(word) - LENGTH + 1))
    sought = Func(*trigrams, template="ARRAY[%(expressions)s]", output_field=ArrayField(TextField()))
    return Q(DataContains(Trigrams(path), sought))
