"""The manifests, against a real API server with KubeRay's CRDs. No operator runs."""

import gzip
import os
import shutil
import subprocess

import pytest
import yaml
from servers import free_port, running, wait_for

from descant.serving.settings import Settings

FOLDERS = ["overlays/cpu", "overlays/v100", "jobs"]


@pytest.fixture(scope="module")
def kubectl(public_data, tmp_path_factory):
    programs = {
        name: shutil.which(name, path=os.environ.get("DESCANT_TEST_K8S"))
        for name in ("etcd", "kube-apiserver", "kubectl")
    }
    if not all(programs.values()):
        pytest.skip("etcd, kube-apiserver and kubectl are not on PATH, or in the folder DESCANT_TEST_K8S")
    folder, (store, peer, port) = tmp_path_factory.mktemp("k8s"), (f"127.0.0.1:{free_port()}" for _ in range(3))
    (folder / "tokens").write_text("test,admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    etcd = [programs["etcd"], f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://{peer}"]
    etcd += [f"--{kind}-client-urls=http://{store}" for kind in ("listen", "advertise")]
    server = f"""--etcd-servers=http://{store} --secure-port={port.partition(":")[2]} --cert-dir={folder}
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --service-account-key-file={folder}/key --service-account-signing-key-file={folder}/key
        --service-account-issuer=test --token-auth-file={folder}/tokens --service-cluster-ip-range=10.0.0.0/24
        --disable-admission-plugins=ServiceAccount""".split()
    login = [f"--server=https://{port}", "--token=test", "--insecure-skip-tls-verify", f"--cache-dir={folder}/cache"]

    def kubectl(*arguments, text=None):
        command = [programs["kubectl"], *login, *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, env={"HOME": str(folder)})

    quiet = {"stderr": subprocess.DEVNULL}
    with running(etcd, **quiet), running([programs["kube-apiserver"], *server], **quiet):
        wait_for(lambda: kubectl("get", "--raw", "/readyz").returncode == 0)
        for crd in (public_data / "kuberay-crds").glob("*.gz"):
            kubectl(
                "apply", "--server-side", "-f", "-", text=gzip.decompress(crd.read_bytes()).decode()
            ).check_returncode()
        kubectl("wait", "--for=condition=established", "crd", "--all").check_returncode()
        yield kubectl


@pytest.fixture(scope="module")
def built(kubectl, repository):
    kubectl("apply", "-f", repository / "k8s/base/namespace.yaml").check_returncode()
    return {name: kubectl("kustomize", repository / "k8s" / name).stdout for name in FOLDERS}


def validate(kubectl, text):
    return kubectl("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-", text=text)


def pod_templates(node):
    if isinstance(node, dict) and "containers" in node.get("spec", {}):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from pod_templates(child)


@pytest.mark.parametrize("name", FOLDERS)
def test_the_manifests_pass_strict_validation_and_their_pods_are_restricted(kubectl, built, name):
    done = validate(kubectl, built[name])
    assert done.returncode == 0, done.stderr
    assert "unknown field" in validate(kubectl, built[name].replace("runAsUser", "runAsUsr")).stderr
    templates = list(pod_templates(list(yaml.safe_load_all(built[name]))))
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"p{at}", "namespace": "descant"},
            "spec": each["spec"] | {"volumes": [{"name": "data", "emptyDir": {}}]},
        }
        for at, each in enumerate(templates)
    ]
    done = validate(kubectl, yaml.safe_dump_all(pods))
    assert done.returncode == 0, done.stderr
    assert all(
        ":" in each["image"] and each["resources"]["limits"] for pod in pods for each in pod["spec"]["containers"]
    )


@pytest.mark.parametrize(("name", "groups"), [("overlays/cpu", ["cpu"]), ("overlays/v100", ["cpu", "v100"])])
def test_the_embedded_serve_config_is_ours_and_passes_rays_schema(cluster, built, repository, name, groups):
    from ray.serve.schema import ServeDeploySchema

    kinds = {each["kind"]: each for each in yaml.safe_load_all(built[name])}
    service, ours = kinds["RayService"]["spec"], yaml.safe_load((repository / "serve/config.yaml").read_text())
    embedded = yaml.safe_load(service["serveConfigV2"])
    assert ours["http_options"]["host"] == "127.0.0.1"
    assert embedded == ours | {"http_options": {"host": "0.0.0.0", "port": 8000}}
    schema = ServeDeploySchema.model_validate(embedded)
    assert embedded.keys() <= type(schema).model_fields.keys()
    assert embedded["applications"][0].keys() <= type(schema.applications[0]).model_fields.keys()
    assert [group["groupName"] for group in service["rayClusterConfig"]["workerGroupSpecs"]] == groups
    told = kinds["ConfigMap"]["data"].items()
    assert Settings(**{k.removeprefix("DESCANT_SERVE_").lower(): v for k, v in told if "SERVE" in k}).ingresses == 2
