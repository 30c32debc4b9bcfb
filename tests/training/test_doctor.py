import pytest
from servers import free_port

from descant.training.doctor import examine, judge_gpus

V100, H100 = ("Tesla V100", (7, 0)), ("H100", (9, 0))
CU126, CU130 = ["sm_60", "sm_70", "sm_90"], ["sm_75", "sm_90a", "compute_120"]


@pytest.mark.parametrize(
    ("gpus", "build", "precision", "verdict", "text"),
    [
        ([V100], CU130, "auto", "fault", "no code for sm_70. For a V100, install the cu126 build"),
        ([V100], CU126, "bf16", "fault", "Tesla V100 has no bf16"),
        ([V100], CU126, "auto", "ok", "trains in fp16"),
        ([H100], CU130, "bf16", "ok", "trains in bf16"),
        ([], CU130, "auto", "note", "no code for sm_70"),
    ],
)
def test_a_gpu_is_judged_with_its_build_and_precision(gpus, build, precision, verdict, text):
    finding = list(judge_gpus(gpus, build, [precision]))[-1]
    assert finding.verdict == verdict
    assert text in finding.text


def faults(data=(), out=None):
    return {each.subject: each.text for each in examine("tiny", (), data, out) if each.verdict == "fault"}


def test_a_sound_cluster_has_no_fault(cluster, s3_corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", cluster.get_runtime_context().gcs_address)
    findings = list(examine("tiny", (), [s3_corpus], str(tmp_path / "new")))
    assert not [each for each in findings if each.verdict == "fault"]
    assert any(each.subject.startswith("--data on ") for each in findings)
    assert not list(tmp_path.iterdir())


def test_unreachable_stores_are_named_with_no_password(bucket, monkeypatch):
    assert "no bucket 'absent'" in faults(out="s3://absent/models")["--out"]
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    found = faults([f"{bucket}/corpus"])
    assert "AWS_ENDPOINT_URL" in found["--data"]
    assert "Check MLFLOW_TRACKING_URI" in found["MLflow"]
    assert "secret" not in found["MLflow"]


def test_the_command_fails_on_a_cluster_that_is_not_there(cli, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    done = cli("doctor")
    assert done.returncode == 1
    assert "fault Ray: No Ray cluster answers" in done.stdout
