import tempfile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, TemporaryFileUploadHandler


class NamelessFileUploadHandler(TemporaryFileUploadHandler):
    """Keeps a large upload in a file without a name, which goes with the process however that ends."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        FileUploadHandler.new_file(self, *args, **kwargs)
        file: Any = tempfile.TemporaryFile()  # noqa: SIM115 - The request closes it.
        self.file: Any = UploadedFile(file, self.file_name, self.content_type, 0, self.charset)

    def upload_interrupted(self) -> None:
        if hasattr(self, "file"):
            self.file.close()
