"""File contents, kept in Postgres and addressed by hash, so that one snapshot holds everything."""

import hashlib
import io
from collections.abc import Iterator
from typing import IO, Self

from django.db import models, transaction

CHUNK_SIZE = 1 << 20


class StoredFile(models.Model):
    sha256 = models.CharField(primary_key=True, max_length=64)
    size = models.BigIntegerField()

    def __str__(self) -> str:
        return self.sha256

    @classmethod
    @transaction.atomic
    def store(cls, content: bytes | IO[bytes]) -> Self:
        """Keep `content`, once, without holding more than a chunk of a stream in memory."""
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = hashlib.sha256()
        for piece in _pieces(stream):
            digest.update(piece)
        stored, is_new = cls.objects.get_or_create(
            sha256=digest.hexdigest(), defaults={"size": stream.tell()}
        )
        if is_new:
            for index, piece in enumerate(_pieces(stream)):
                Chunk.objects.create(file=stored, index=index, content=piece)
        return stored

    def pieces(self) -> Iterator[bytes]:
        contents = self.chunks.order_by("index").values_list("content", flat=True)
        return (bytes(content) for content in contents.iterator(chunk_size=4))

    def read(self) -> bytes:
        return b"".join(self.pieces())

    def is_intact(self) -> bool:
        digest = hashlib.sha256()
        for piece in self.pieces():
            digest.update(piece)
        return digest.hexdigest() == self.sha256


class Chunk(models.Model):
    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="chunks", db_index=False)
    index = models.IntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "index"], name="one_chunk_per_index")]

    def __str__(self) -> str:
        return f"{self.file_id}[{self.index}]"


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    return iter(lambda: stream.read(CHUNK_SIZE), b"")
