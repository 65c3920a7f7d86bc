from apps.records.models import StoredFile
from apps.records.services.acting import system_user
from apps.records.trail import chain


def write_and_seal(text):
    system_user(text)
    StoredFile.store(text.encode())
    chain.seal()
