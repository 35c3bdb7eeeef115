"""Images, indexes and cosign's two layouts, in the reference OCI registry."""

import hashlib
import json
import urllib.request

from conftest import free_port, need

MANIFEST, INDEX = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"
BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"


class Repository:
    def __init__(self, host, name):
        self.base, self.reference = f"http://{host}/v2/{name}", f"{host}/{name}"

    def _put(self, url, kind, document):
        data = json.dumps(document).encode()
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        urllib.request.urlopen(
            urllib.request.Request(url.replace("DIGEST", digest), data, {"Content-Type": kind}, method="PUT")
        )
        return {"mediaType": kind, "digest": digest, "size": len(data)}

    def blob(self, kind, document):
        upload = urllib.request.urlopen(urllib.request.Request(f"{self.base}/blobs/uploads/", method="POST"))
        return self._put(upload.headers["Location"] + "&digest=DIGEST", "application/octet-stream", document) | {
            "mediaType": kind
        }

    def image(self, tag="DIGEST", labels=None, layers=(), **more):
        config = self.blob("application/vnd.oci.image.config.v1+json", {"config": {"Labels": labels}})
        document = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": list(layers), **more}
        return self._put(f"{self.base}/manifests/{tag}", MANIFEST, document)

    def index(self, tag, *children):
        return self._put(
            f"{self.base}/manifests/{tag}", INDEX, {"schemaVersion": 2, "mediaType": INDEX, "manifests": children}
        )


def test_images_in_the_reference_registry(home, start):
    port, config = free_port(), home.folder / "registry.yml"
    storage = {"filesystem": {"rootdirectory": str(home.folder / "storage")}}
    config.write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}))
    start(port, need("docker-registry"), "serve", config)
    notes = Repository(f"127.0.0.1:{port}", "acme/notes")

    child = notes.image(labels={"org.opencontainers.image.source": "https://forge.example/acme/notes"})
    index = notes.index("1", child | {"platform": {"os": "linux", "architecture": "amd64"}})
    other = notes.image("2")
    annotations = {"dev.cosignproject.cosign/signature": "x", "dev.sigstore.cosign/certificate": "y"}
    layer = notes.blob("application/vnd.dev.cosign.simplesigning.v1+json", {}) | {"annotations": annotations}
    notes.image(index["digest"].replace(":", "-") + ".sig", layers=[layer])
    attestation = notes.image(
        layers=[notes.blob(BUNDLE, {})], annotations={"dev.sigstore.bundle.predicateType": "provenance"}
    )
    notes.index(other["digest"].replace(":", "-"), attestation | {"artifactType": BUNDLE})

    wanted = {
        ":1": "CT-4.2 CT-5.1 CT-6.2",
        ":2": "CT-4.3 CT-5.1 CT-6.3",
        ":3": "CT-5.3",
        f":1@{child['digest']}": "CT-4.2 CT-5.1 CT-6.3",
        f":2@{index['digest']}": "CT-4.2 CT-5.2 CT-6.2",
        "-absent:1": "CT-5.3",
    }
    for ending, ids in wanted.items():
        report = home.json("check", "--json", f"oci:{notes.reference}{ending}")
        found = [it for it in report["findings"] if it["check_id"].startswith("container.registry")]
        assert " ".join(sorted(it["metadata"]["checklist_id"] for it in found)) == ids, (ending, report["not_checked"])
    subject = home.json("check", "--json", f"oci:{notes.reference}:1")["subject"]
    assert (subject["images"][0]["digest"], subject["repository"]) == (index["digest"], "forge.example/acme/notes")
