from frame.audit import chain
from frame.records.acting import system_user
from frame.records.models import StoredFile


def write_and_seal(text):
    system_user(text)
    StoredFile.store(text.encode())
    chain.seal()
