import io
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from analytics.contract import Encoder, UnusableData


@pytest.fixture
def folder(encoder, tmp_path):
    zipfile.ZipFile(io.BytesIO(encoder.archive)).extractall(tmp_path)
    return tmp_path


def test_texts_of_one_meaning_are_close_without_a_shared_word(encoder):
    car, automobile, soup = encoder.encode(
        ["The car is broken", "An automobile failed", "Tomato soup recipe"]
    )
    assert car @ automobile > 0.5 > 0.2 > car @ soup


def test_any_text_gives_a_vector_of_length_one(encoder):
    vectors = encoder.encode(["", "\ud800\x00", "黑点", "word " * 100_000])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)


def test_a_folder_gives_the_hubs_hash_and_a_changed_file_another(encoder, folder):
    assert Encoder.load(folder).sha256 == encoder.sha256 == pickle.loads(pickle.dumps(encoder)).sha256
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    changed = Encoder.load(folder)
    assert changed.sha256 != encoder.sha256
    assert changed.encode(["A leak"])[0] @ encoder.encode(["A leak"])[0] < 0.9


def test_a_folder_without_a_working_model_is_refused(folder):
    (folder / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UnusableData, match="does not run as a sentence encoder"):
        Encoder.load(folder)
    (folder / "model.onnx").unlink()
    with pytest.raises(UnusableData, match=r"has no model\.onnx"):
        Encoder.load(folder)
    with pytest.raises(UnusableData, match="is no folder"):
        Encoder.load(folder / "absent")


def test_a_fetched_model_needs_no_network_and_the_runtimes_telemetry_is_off(encoder):
    code = (
        "import os, sys; from analytics.contract import Encoder; assert 'onnxruntime' not in sys.modules;"
        f"print(Encoder.load({encoder.name!r}).sha256, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "0"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == [encoder.sha256, "1"]
