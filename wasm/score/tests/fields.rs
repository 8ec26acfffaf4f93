use merlon_score::fields::{Body, Field, Place, Scratch, split_body, split_cookies, split_form};
use wasm_bindgen_test::wasm_bindgen_test;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR a long run of text";

fn show(field: Field) -> String {
    let name: Vec<u8> = field.name.iter().map(|&byte| if byte == 0xff { b'/' } else { byte }).collect();
    let [name, value] = [&name, field.value].map(String::from_utf8_lossy);
    format!("{} {name}={value}", field.place.name())
}

fn split(content_type: &str, prefix: impl AsRef<[u8]>, truncated: bool) -> Vec<String> {
    let body =
        Body { content_type: content_type.as_bytes(), prefix: prefix.as_ref(), truncated, undecoded: b"" };
    let mut found = Vec::new();
    split_body(body, &mut Scratch::default(), &mut |field| {
        found.extend((!field.value.is_empty()).then(|| show(field)))
    });
    found
}

fn part(head: &str, content: &[u8]) -> Vec<String> {
    let start = format!("--b\r\nContent-Disposition: form-data; {head}\r\n\r\n");
    split("multipart/form-data; boundary=\"b\"", [start.as_bytes(), content, b"\r\n--b--"].concat(), false)
}

#[track_caller]
fn assert_has(found: &[String], field: &str) {
    assert!(found.iter().any(|found| found == field), "{field} is not in {found:?}");
}

#[wasm_bindgen_test]
fn splits_queries_and_cookies() {
    let mut found = Vec::new();
    let mut visit = |field: Field| found.push(show(field));
    split_form(b"a=1+2&a=%3d%&&bare&b[c]=&1+or+1=1", Place::Query, &mut Scratch::default(), &mut visit);
    split_cookies(b"s=a+b%21; secret", &mut Scratch::default(), &mut visit);
    let expected = [
        "query a=1 2",
        "query a==%",
        "query =bare",
        "query b[c]=",
        "query b[c]=b[c]",
        "query 1 or 1=1",
        "query 1 or 1=1 or 1=1",
        "cookie s=a+b!",
        "cookie =secret",
    ];
    assert_eq!(found, expected);
}

#[wasm_bindgen_test]
fn visits_every_key_and_string_of_json() {
    let found = split(
        "image/png",
        r#" {"a": [{"b": "\u003c\"\n"}, -1e3, "c"], "a": "d", "e": {}} {"f": null}"#,
        false,
    );
    assert_eq!(
        found,
        [
            "json a=a",
            "json a/b=b",
            "json a/b=<\"\n",
            "json a=c",
            "json a=a",
            "json a=d",
            "json e=e",
            "json f=f"
        ]
    );
}

#[wasm_bindgen_test]
fn broken_json_is_also_text() {
    for text in [r#"{"a": "b" or 1=1}"#, r#"{"a": "b"} x"#, r#"{"a": "b"#, "{'a': 'b'}", "[1]]"] {
        assert_has(&split("application/json", text, false), &format!("body ={text}"));
    }
}

#[wasm_bindgen_test]
fn a_field_cut_by_the_prefix_keeps_its_name() {
    assert_eq!(split("application/json", r#"{"a": "long"#, true), ["json a=a", "json a=long"]);
    assert_eq!(split("text/xml", "<a><![CDATA[long", true), ["xml a=long"]);
}

#[wasm_bindgen_test]
fn a_body_with_two_readings_gets_both() {
    let found = split("application/x-www-form-urlencoded", r#"{"a":"&b=c&"}"#, false);
    assert_has(&found, "json a=&b=c&");
    assert_has(&found, "form b=c");
    assert_has(&split("application/json", "a=b&c=d", false), "form c=d");
}

#[wasm_bindgen_test]
fn visits_the_text_and_attributes_of_xml() {
    let found = split("text/xml", "<a x='1'><b/>t<c><![CDATA[<d>]]></c><!--e--></a>", false);
    assert_eq!(found, ["xml a/x=1", "xml a=t", "xml a/c=<d>", "xml a=e"]);
    assert_has(&split("text/xml", "<a onload='x'/>", false), "xml a=<a onload='x'/>");
    assert_has(&split("text/xml", "<a b=c>", false), "body =<a b=c>");
}

#[wasm_bindgen_test]
fn only_a_real_image_in_a_real_file_part_is_spared() {
    let has_content = |found: Vec<String>| found.iter().any(|field| field.contains("a long run of text"));
    assert!(!has_content(part("name=f; filename=\"a.png\"", PNG)));
    assert!(!has_content(split("image/png", PNG, false)));
    assert!(has_content(part(
        "name=f; filename=\"a.png\"\r\nContent-Type: image/png",
        b"GIF89a a long run of text"
    )));
    assert!(has_content(part("name=f; filename=\"a.bin\"", b"\0\xff a long run of text\0")));
    for head in ["name=f", "name=f; filename=\"\"", "name=\"f; filename=a\"", "name=f\r\nX: ; filename=a"] {
        assert!(has_content(part(head, PNG)), "{head}");
    }
    assert!(has_content(split("application/x-www-form-urlencoded", PNG, false)));
}

#[wasm_bindgen_test]
fn multipart_hides_nothing_around_its_parts() {
    let found = split(
        "multipart/form-data; boundary=b",
        "before\n--b\nContent-Disposition: form-data; name=a\n\nc\n--b--\nafter",
        false,
    );
    for field in ["body =before", "form a=c", "body =after"] {
        assert_has(&found, field);
    }
    assert_has(&part("name=a; filename=\"../b\"", b""), "form a=../b");
    assert_has(&part("name=a; filename*=UTF-8''..%2Fb", b""), "form a=../b");
    assert_has(&part("name=a", b"c\n--b--d"), "form a=c\n--b--d");
    let twice = "--c\nContent-Disposition: form-data; name=a\n\nd\n--c--";
    assert_has(&split("multipart/form-data; boundary=b; boundary=c", twice, false), "form a=d");
    assert_has(&part("name=a; name=b", b"c"), "form =c");
    for content_type in [
        "multipart/form-data",
        "multipart/form-data; boundary=x",
        "multipart/form-data; boundary=b; boundary=c",
    ] {
        assert_has(&split(content_type, "--b\n\nc\n--b--", false), "body =--b\n\nc\n--b--");
    }
}
