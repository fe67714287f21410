"""Buckets on a real S3 server, and the ways to its credentials."""

import json
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from remote_support import (
    ODD_NAMES,
    bytes_of,
    epoch_of,
    frames_of,
    reelfeed,
    served,
    tar_of,
)
from s3_keys import KEY_ID, SECRET
from support import contents, numbers, plain, run
from support import reelfeed as command


def test_a_prefix_is_a_folder(s3, device):
    video = plain().read_bytes()
    files = {f"{'ab'[n % 2]} +%/{name}": video for n, name in enumerate(ODD_NAMES)}
    files["c/shard.tar"] = tar_of(
        {"k0.mp4": video, "k0.cls": b"d", "k1.mp4": video, "k1.cls": b"c"}
    )
    files |= {"c/no extension": video, "c/notes.txt": b"text", "c/.hidden.mp4": b"?"}
    for name, content in files.items():
        s3.put(f"odd/the set/{name}", content)
        Path("the set", name).parent.mkdir(parents=True, exist_ok=True)
        Path("the set", name).write_bytes(content)
    s3.put("odd/the set 2/other.mp4", video)
    local = epoch_of("the set", device)
    assert epoch_of("s3://odd/the set", device) == epoch_of("s3://odd/the set/", device) == local
    assert numbers(frames_of("s3://odd/the set/c/shard.tar/k1.mp4", [30])) == [30]
    assert bytes_of("s3://odd/the set/c/notes.txt", 1, 2) == b"ex"

    run("s3://odd/the set", "-o", "remote/{path}/%d.png", "--count", 1)
    run("the set", "-o", "local/{path}/%d.png", "--count", 1)
    assert contents("remote") == contents("local")
    assert len(contents("remote")) == 9
    command("pack", "s3://odd/the set/c", "-o", "packed", "--device", "cpu")
    assert Path("packed/notes.txt").read_text() == "text"
    for name in ("no extension.mp4", "shard.tar/k1.mp4"):
        assert numbers(frames_of(f"packed/{name}")) == list(range(48))
    assert b"s3://odd/the set/b +%/a+b.mp4" in command("probe", "s3://odd/the set/b +%").stdout


def test_a_key_with_braces_is_no_pattern_and_a_star_is_explained(s3):
    s3.put("marks/x{1,2}*.mp4", plain().read_bytes())
    assert numbers(frames_of("s3://marks/x{1,2}*.mp4", [3])) == [3]
    with pytest.raises(reelfeed.InputError, match=r"a URL takes no '\*'"):
        frames_of("s3://marks/*.mp4")


def test_images_are_frames(s3):
    run(plain(), "-o", "frames/%d.png", "--count", 12)
    for file in Path("frames").glob("*.png"):
        s3.put(f"images/clip/{file.name}", file.read_bytes())
    local = frames_of("frames")
    assert (frames_of("s3://images/clip") == local).all()
    assert (frames_of("s3://images/clip/%d.png") == local).all()


def test_a_listing_of_many_pages_is_whole(s3):
    names = [f"many/set/{n // 2000} +/{n}.mp4" for n in range(5000)]
    for name in names:
        s3.put(name, b"?")
    with reelfeed.Loader("s3://many/set", sampling="random", device="cpu") as loader:
        assert list(loader.files) == [f"s3://{name}" for name in names]


def test_credentials_come_from_where_the_tools_of_aws_take_them(s3, monkeypatch):
    s3.put("keys/a", b"content")

    def refusal(url="s3://keys/a"):
        with pytest.raises(reelfeed.Error) as caught:
            bytes_of(url)
        assert SECRET not in str(caught.value)
        assert KEY_ID not in str(caught.value)
        return str(caught.value)

    assert "s3://keys/b: there is no such object (HTTP 404): NoSuchKey" in refusal("s3://keys/b")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET + "x")
    assert "SignatureDoesNotMatch; the credentials are from the environment" in refusal()
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "only one of" in refusal()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert (
        "s3://keys/a: access is denied (HTTP 403): AccessDenied; the request was not" in refusal()
    )

    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    Path("keys.json").write_text(json.dumps(keys))
    Path("aws-credentials").write_text(
        f"# Keys\r\n[plain]\r\nAWS_ACCESS_KEY_ID={KEY_ID}\r\naws_secret_access_key = {SECRET}\r\n"
    )
    Path("aws-config").write_text(f"""
[profile plain]
aws_secret_access_key = loses to the other file
services = own
[services own]
s3 =
  endpoint_url = {s3.endpoint}/
[profile "a helper"]
credential_process = cat '{Path("keys.json").resolve()}'
[profile role]
role_arn = arn:aws:iam::1:role/x
""")
    for profile, cause in (("absent", "no AWS profile 'absent'"), ("role", "export-credentials")):
        monkeypatch.setenv("AWS_PROFILE", profile)
        assert cause in refusal()
    monkeypatch.setenv("AWS_PROFILE", "a helper")
    assert bytes_of("s3://keys/a") == b"content"
    # Were the profile's endpoint overlooked, this proxy would keep the request on loopback.
    monkeypatch.setenv("https_proxy", s3.endpoint)
    monkeypatch.setenv("AWS_PROFILE", "plain")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert bytes_of("s3://keys/a") == b"content"


def response(status, body="", more=""):
    head = f"HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {len(body)}\r\n{more}\r\n"
    return (head + body).encode()


@pytest.fixture
def fake_s3(web, monkeypatch):
    """For what SeaweedFS cannot be made to do."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", web.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "t0ken" * 200)
    return web


def test_a_bucket_is_asked_again_in_its_region_but_no_redirect_is_followed(fake_s3):
    served(plain(), "moved/a.mp4")
    moved = response(301, more="x-amz-bucket-region: eu-west-3\r\n")
    slow = iter([response(400, "<Error><Code>RequestTimeout</Code></Error>")])
    fake_s3.fault = lambda r: (
        next(slow, None) if "/eu-west-3/" in r.headers["authorization"] else moved
    )
    assert numbers(frames_of("s3://moved/a.mp4", [3])) == [3]
    headers = fake_s3.requests[-1].headers
    assert headers["x-amz-security-token"] == "t0ken" * 200
    assert "host;x-amz-content-sha256;x-amz-date;x-amz-security-token" in headers["authorization"]

    fake_s3.requests.clear()
    fake_s3.fault = lambda request: f"{fake_s3.url}/elsewhere"
    with pytest.raises(reelfeed.InputError, match="credentials go only to their own endpoint"):
        frames_of("s3://moved/a.mp4")
    assert len(fake_s3.requests) == 1


def test_dots_in_a_key_are_signed_and_sent_as_they_are(fake_s3):
    served(plain(), "bucket/a.mp4")
    assert numbers(frames_of("s3://bucket/x/.././a.mp4", [3])) == [3]
    assert {request.target for request in fake_s3.requests} == {"/bucket/x/.././a.mp4"}
    assert "Signature=" in fake_s3.requests[-1].headers["authorization"]


def test_a_listing_survives_faults_and_cannot_go_on_for_ever(fake_s3):
    def page(key, more=""):
        text = f"<EncodingType>url</EncodingType><Contents><Key>{key}</Key></Contents>{more}"
        return f"<ListBucketResult>{text}</ListBucketResult>"

    more = "<IsTruncated>true</IsTruncated><NextContinuationToken>a+/=</NextContinuationToken>"
    first, last = page("p/a+b%2B.mp4", more), page("p//c.mp4")
    answers = [response(200, first), response(503), response(200, last[:-9]), response(200, last)]
    fake_s3.fault = lambda request: answers.pop(0) if "?" in request.target else "404"
    with reelfeed.Loader("s3://paged/p/", sampling="random", device="cpu") as loader:
        assert sorted(loader.files) == ["s3://paged/p//c.mp4", "s3://paged/p/a b+.mp4"]
    assert parse_qs(urlsplit(fake_s3.requests[3].target).query)["continuation-token"] == ["a+/="]
    fake_s3.fault = lambda request: response(200, first)
    with pytest.raises(reelfeed.InputError, match="never ends"):
        epoch_of("s3://paged/p/")
