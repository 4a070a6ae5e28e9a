use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Command;

use auv_client::{Client, Code, Error, Options, PoolOptions, Token};
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use prost_types::FileDescriptorSet;

use crate::support::*;

fn failure(address: &str, options: Options) -> Error {
    Client::new(address).unwrap().with_options(options).list_environments().unwrap_err()
}

#[test]
fn listening_beyond_loopback_needs_credentials_or_the_flag() {
    let output = command().args(["--listen", "0.0.0.0:0"]).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && message.contains("--credentials") && message.contains("--insecure"),
        "{message}"
    );
    let folder = CredentialsFolder::new();
    for flags in [&["--insecure"][..], &["--credentials", folder.path()]] {
        assert!(Running::with(command().args(["--listen", "0.0.0.0:0"]).args(flags)).address.starts_with("0.0.0.0:"));
    }
}

#[test]
fn credentials_are_private_and_never_overwritten() {
    let folder = CredentialsFolder::new();
    for secret in ["key.pem", "token"] {
        assert_eq!(folder.file(secret).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    let token = folder.token();
    assert!(String::from_utf8(folder.make(&[]).stderr).unwrap().contains("cert.pem exists"));
    assert!(folder.make(&["--if-missing"]).status.success());
    assert!(!folder.make(&["--if-missing", "--host", "new.example.org"]).status.success());
    assert_eq!(folder.token(), token);

    let other = CredentialsFolder::empty();
    assert!(String::from_utf8(other.make(&["--host", "lab:50051"]).stderr).unwrap().contains("not a host name"));
    let printed = String::from_utf8(other.make(&["--if-missing"]).stdout).unwrap();
    assert!(other.token() != token && printed.contains("AUV_CA") && !printed.contains(&other.token()), "{printed}");
}

#[test]
fn unusable_credentials_stop_the_server_with_the_file_named() {
    let foreign_key = std::fs::read_to_string(CredentialsFolder::new().file("key.pem")).unwrap();
    for (name, text) in
        [("token", "short"), ("token", ""), ("cert.pem", ""), ("key.pem", ""), ("key.pem", &foreign_key)]
    {
        let folder = CredentialsFolder::new();
        std::fs::write(folder.file(name), text).unwrap();
        let output = command().args(["--listen", "127.0.0.1:0", "--credentials"]).arg(folder.path()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(name), "{message}");
    }
}

#[test]
fn tls_changes_no_bit_and_no_token_is_logged() {
    let folder = CredentialsFolder::new();
    let server = folder.serve(&["--log-level", "trace", "--live"]);
    let play = |client: Client| {
        let mut pool = client.make("AuvSonar-v0", &PoolOptions { num_envs: 5000, ..PoolOptions::default() }).unwrap();
        (pool.reset(Some(3)).unwrap(), pool.step(vec![1.0; 5000]).unwrap())
    };
    let expected = play(Running::start().client());
    let port = server.address.rsplit_once(':').unwrap().1;
    for address in [server.address.clone(), format!("https://localhost:{port}")] {
        assert_eq!(play(Client::new(&address).unwrap().with_options(folder.options())), expected);
    }
    let almost = format!("{}x", folder.token());
    let error = failure(&server.address, Options { token: Some(Token::new(&almost)), ..folder.options() });
    assert!(!format!("{error:?} {:?}", Token::new(&almost)).contains(&folder.token()));
    folder.curl(&server, &format!("/?token={almost}"), &["--user", &format!(":{almost}")]);

    let logs = server.stop().join("\n");
    assert!(logs.contains("the token is wrong") && logs.contains("made a pool"), "{logs}");
    assert!(!logs.contains(&folder.token()) && !logs.contains(&BASE64_STANDARD.encode(format!(":{almost}"))));
}

#[test]
fn each_mistake_of_a_client_is_named() {
    let folder = CredentialsFolder::new();
    let stranger = CredentialsFolder::new();
    let plain = Running::start();
    let server = folder.serve(&[]);
    for (address, options, words) in [
        (&server.address, Options { token: None, ..folder.options() }, "set AUV_TOKEN"),
        (&server.address, Options { token: stranger.options().token, ..folder.options() }, "token is wrong"),
        (&server.address, Options { token: Some(Token::new("two words")), ..folder.options() }, "one word"),
        (&server.address, Options { token: Some(Token::in_file(folder.file("gone"))), ..folder.options() }, "gone"),
        (&server.address, Options { ca: None, ..folder.options() }, "set AUV_CA"),
        (&server.address, stranger.options(), "Set AUV_CA"),
        (&server.address, Options { ca: Some(folder.file("token")), ..folder.options() }, "no PEM certificate"),
        (&format!("https://{}", server.address), Options { ca: None, ..folder.options() }, "Set AUV_CA"),
        (&plain.address, folder.options(), "unset AUV_CA"),
    ] {
        let message = failure(address, options).to_string();
        assert!(message.contains(words), "{words:?} is not in {message:?}");
    }
    let unlisted = Running::with(command().args(["--listen", "127.0.0.2:0", "--credentials"]).arg(folder.path()));
    let message = failure(&unlisted.address, folder.options()).to_string();
    assert!(
        message.contains("--host") && message.contains("lab.example") && message.contains("192.0.2.7"),
        "{message}"
    );
    assert!(!Client::new("user:secret@localhost:1").err().unwrap().to_string().contains("secret"));
}

#[test]
fn a_token_is_not_sent_in_clear_text_beyond_loopback() {
    // 0.0.0.0 is no loopback address, yet it leads to this listener alone.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let folder = CredentialsFolder::new();
    for (scheme, ca) in [("", None), ("http://", folder.options().ca)] {
        let error = failure(&format!("{scheme}0.0.0.0:{port}"), Options { ca, ..folder.options() });
        assert!(matches!(&error, Error::Usage(message) if message.contains("clear text")), "{error}");
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_unix_socket_needs_the_token_but_no_tls() {
    let folder = CredentialsFolder::new();
    let address = format!("unix:{}", folder.file("auv.sock").display());
    let server = Running::with(command().args(["--listen", &address, "--credentials"]).arg(folder.path()));
    assert_refused(server.client().list_environments(), Code::Unauthenticated, "AUV_TOKEN");
    assert!(server.client().with_options(folder.options()).list_environments().is_ok());
}

/// The services come from the running server, so one that is added there is tried here, or fails the lookup.
#[test]
fn every_call_but_health_needs_the_token() {
    let folder = CredentialsFolder::new();
    let server = folder.serve(&[]);
    let mut grpcurl = Command::new("grpcurl");
    grpcurl.env("AUV_TOKEN", folder.token()).arg("-cacert").arg(folder.file("cert.pem"));
    let listed = grpcurl.args(["-expand-headers", "-H", "authorization: Bearer ${AUV_TOKEN}", &server.address, "list"]);
    let listed = String::from_utf8(listed.output().unwrap().stdout).unwrap();
    let mut services: Vec<_> = listed.lines().collect();
    assert!(services.contains(&"auv.v1.Gym"), "{listed}");
    services.push("grpc.reflection.v1alpha.ServerReflection");

    let mut methods = BTreeMap::new();
    for set in [
        auv_proto::FILE_DESCRIPTOR_SET,
        tonic_health::pb::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
    ] {
        for file in FileDescriptorSet::decode(set).unwrap().file {
            methods.extend(
                file.service.iter().map(|own| (format!("{}.{}", file.package(), own.name()), own.method.clone())),
            );
        }
    }
    let paths = services.iter().flat_map(|&own| methods[own].iter().map(move |call| format!("/{own}/{}", call.name())));
    let bearer = format!("authorization: Bearer {}", folder.token());
    let basic = format!(":{}", folder.token());
    for path in paths.chain(["/auv.v2.Gym/New".into(), "/grpc.health.v1.Health/../auv.v1.Gym/Make".into()]) {
        let is_refused = |flags: &[&str]| {
            let call = ["--http2", "--path-as-is", "-H", "content-type: application/grpc", "-d", ""];
            let response = folder.curl(&server, &path, &[&call, flags].concat());
            assert!(response.starts_with("HTTP/2"), "{path}: {response}");
            response.contains("grpc-status: 16")
        };
        let is_guarded = !["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"].contains(&path.as_str());
        let refusals =
            [&[][..], &["-H", "authorization: Bearer wrong"], &["--user", &basic], &["-H", &bearer]].map(is_refused);
        assert_eq!(refusals, [is_guarded, is_guarded, is_guarded, false], "{path}");
    }
    let mut check = command();
    check.args(["check", "--server", &server.address]).env("AUV_CA", folder.file("cert.pem"));
    assert!(check.output().unwrap().status.success());
}

#[test]
fn every_page_needs_the_token() {
    let folder = CredentialsFolder::new();
    let server = folder.serve(&["--live"]);
    let mut pool = server.client().with_options(folder.options()).make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    pool.reset(None).unwrap();
    let bearer = format!("authorization: Bearer {}", folder.token());
    let basic = format!("anyone:{}", folder.token());
    for path in ["/", "/page.js", "/page.css", "/pools", "/pools/1/0.svg", "/metrics"] {
        for version in ["--http1.1", "--http2"] {
            let status = |flags: &[&str]| {
                folder.curl(&server, path, &[&[version], flags].concat()).split(' ').nth(1).unwrap().to_owned()
            };
            let statuses = [&[][..], &["--user", "anyone:wrong"], &["--user", &basic], &["-H", &bearer]].map(status);
            assert_eq!(statuses, ["401", "401", "200", "200"], "{path}");
        }
    }
}

#[test]
fn a_web_site_cannot_use_a_local_server_through_a_browser() {
    let server = Running::with_flags(&["--live"]);
    assert_eq!(server.http("GET /pools HTTP/1.1\r\nHost: site.example").0, 403);
    assert_eq!(server.http("GET /pools HTTP/1.1\r\nHost: localhost:8000").0, 200);
    assert_eq!(server.http("POST /auv.v1.Gym/Make HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0").0, 405);
}

#[test]
fn a_connection_that_shows_no_token_is_closed_and_one_that_did_is_kept() {
    let folder = CredentialsFolder::new();
    let server = folder.serve(&[]);
    let mut pool = server.client().with_options(folder.options()).make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    let mut silent = TcpStream::connect(&server.address).unwrap();

    // A Unix socket has no TLS, so a bare HTTP/2 client can stay on it and ignore what it is told.
    let socket = folder.file("auv.sock");
    let _unix_server = Running::with(command().args([
        "--credentials",
        folder.path(),
        "--listen",
        &format!("unix:{}", socket.display()),
    ]));
    let mut stubborn = UnixStream::connect(socket).unwrap();
    stubborn.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").unwrap();
    stubborn.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let mut frames = Vec::new();
    stubborn.read_to_end(&mut frames).unwrap();
    let goaway_header = b"\0\0\x08\x07\0\0\0\0\0";
    assert!(frames.windows(goaway_header.len()).any(|window| window == goaway_header));

    silent.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    pool.reset(None).unwrap();
}

#[test]
fn git_takes_no_secret_from_a_folder_of_credentials() {
    let project = tempfile::tempdir().unwrap();
    let run = |mut program: Command, arguments: &[&str]| {
        let output = program.args(arguments).current_dir(&project).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    std::fs::write(project.path().join(".gitignore"), "*.log").unwrap();
    std::fs::write(project.path().join("train.log"), "").unwrap();
    std::fs::write(project.path().join("train.py"), "").unwrap();
    for folder in ["keys", "."] {
        run(command(), &["credentials", folder]);
    }
    run(Command::new("git"), &["init"]);
    run(Command::new("git"), &["add", "."]);
    assert_eq!(
        run(Command::new("git"), &["ls-files"]),
        ".gitignore\ncert.pem\nkeys/.gitignore\nkeys/cert.pem\ntrain.py\n"
    );
}

#[test]
fn a_certificate_from_openssl_is_trusted_only_by_those_who_have_it_and_under_its_names() {
    let from_openssl = |flags: &[&str]| {
        let folder = CredentialsFolder::new();
        let mut openssl = Command::new("openssl");
        openssl.args("req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout key.pem -out cert.pem".split(' '));
        assert!(openssl.args(flags).current_dir(folder.path()).output().unwrap().status.success());
        folder
    };
    let plain = from_openssl(&[]);
    let named = from_openssl(&["-addext", "subjectAltName=IP:127.0.0.1"]);
    let misnamed = from_openssl(&["-addext", "subjectAltName=DNS:lab.example"]);
    for folder in [&plain, &named] {
        let server = folder.serve(&[]);
        server.client().with_options(folder.options()).list_environments().unwrap();
        let message = failure(&server.address, Options { ca: misnamed.options().ca, ..folder.options() }).to_string();
        assert!(message.contains("Set AUV_CA"), "{message}");
    }
    let server = misnamed.serve(&[]);
    let message = failure(&server.address, misnamed.options()).to_string();
    assert!(message.contains("lab.example"), "{message}");
}

#[test]
fn an_expired_certificate_is_refused_though_the_client_has_it() {
    let folder = CredentialsFolder::new();
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    std::fs::write(folder.file("cert.pem"), params.self_signed(&key).unwrap().pem()).unwrap();
    std::fs::write(folder.file("key.pem"), key.serialize_pem()).unwrap();
    let server = folder.serve(&[]);
    let message = failure(&server.address, folder.options()).to_string();
    assert!(message.contains("expired") && message.contains("a new certificate"), "{message}");
}

#[test]
fn a_token_file_may_be_saved_as_windows_saves_it() {
    let folder = CredentialsFolder::new();
    let token = folder.token();
    let text = format!("\u{feff}{token}\r\n");
    for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        std::fs::write(folder.file("token"), bytes).unwrap();
        assert_eq!(Token::in_file(folder.file("token")).reveal().unwrap(), token);
    }
}

#[test]
fn head_gets_the_headers_of_get_and_no_body() {
    let folder = CredentialsFolder::new();
    let server = folder.serve(&["--live"]);
    let password = format!(":{}", folder.token());
    let length = format!("content-length: {}", include_str!("../../src/live/page.css").len());
    for version in ["--http1.1", "--http2"] {
        for (path, user, expected) in [
            ("/metrics", &*password, " 200 "),
            ("/page.css", &password, &length),
            ("/missing", &password, " 404 "),
            ("/metrics", ":wrong", " 401 "),
        ] {
            let response = folder.curl(&server, path, &["--head", version, "--user", user, "-w", "exit %{exitcode}"]);
            assert!(response.contains(expected) && response.ends_with("\r\n\r\nexit 0"), "{response}");
        }
    }
}
