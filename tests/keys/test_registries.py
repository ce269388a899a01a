from bridge.hub.keys.known import KnownKeys
from bridge.model.places import Places


def test_a_token_in_the_path_of_a_registry_is_masked_and_may_still_be_sent(tmp_path, workspace):
    uuid = "3f2b8c1e-77aa-4d09-b1c2-5e6f7a8b9c0d"
    hidden = ["https://npm.fury.example/1Xk4Qz-9aB3dE6gH9jK2mN5p/acme/", f"https://myget.example/F/a/auth/{uuid}/npm/"]
    shown = ["https://a.example/repository/AcmeNpmProxyReleasesV2/"]
    shown += ["https://b.example/acme/0a1b2c3d-11aa-4d09-b1c2-9f8e7d6c5b4a/_packaging/feed/"]
    (home := tmp_path / "own").mkdir()
    (home / ".npmrc").write_text("".join(f"@s{n}:registry={url}\n" for n, url in enumerate(hidden + shown)))
    known = KnownKeys({})
    known.update(Places(str(workspace), str(home), "/nowhere", "/nowhere"), {})
    for mask in (known.masks.for_model, known.masks.for_log):
        assert [url for url in hidden + shown if "/[hidden key: " in mask.text(f"GET {url}left-pad")] == hidden
    assert not known.masks.for_requests.finds(hidden[0].lower())
