//! Files that cannot be read, and what is said of them.

use super::poses::skinned_and_morphed;
use super::*;

fn use_all_of(bytes: &[u8]) -> Result<(), String> {
    let document = open(bytes)?;
    document.objects().and(document.clips())?;
    document.camera(None, None).map(|camera| camera.to_world(0.5)).ok();
    document.figure(None, None).map(|figure| drop(figure.mesh_at(3.5)))
}

#[test]
fn each_fault_is_named_with_the_way_out() {
    for (pointer, value, words) in [
        (
            "/extensionsRequired",
            json!(["KHR_draco_mesh_compression"]),
            "Draco; export it with compression off",
        ),
        (
            "/extensionsRequired",
            json!(["EXT_meshopt_compression"]),
            "meshopt; export it with compression off",
        ),
        ("/extensionsUsed", json!(["EXT_mesh_gpu_instancing"]), "GPU instances"),
        ("/asset/version", json!("1.0"), "export glTF 2.0"),
        ("/nodes/1", json!({ "children": [1] }), "its own ancestor"),
        ("/nodes/0/mesh", json!(8), "names mesh 8, but has 1"),
        ("/accessors/0/count", json!(4), "accessor 0 runs past the end"),
        ("/accessors/0/count", json!(2), "names item 2 of 2"),
        ("/accessors/0/count", json!(1u64 << 40), "over the limit"),
        ("/accessors/0/type", json!("VEC2"), "wrong type"),
        ("/skins/0/joints", json!([1]), "names item 1 of 1"),
    ] {
        let mut file = skinned_and_morphed();
        (file.json["extensionsRequired"], file.json["extensionsUsed"]) = (json!([]), json!([]));
        *file.json.pointer_mut(pointer).unwrap() = value;
        let message = use_all_of(&file.glb()).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
    let whole = skinned_and_morphed().glb();
    assert!(
        (4..whole.len())
            .all(|length| use_all_of(&whole[..length]).unwrap_err().contains("cut short"))
    );
}

#[test]
fn only_files_in_its_own_folder_are_asked_for() {
    for uri in [
        "https://example.invalid/a.bin",
        "file:///a.bin",
        "/a.bin",
        "//host/a.bin",
        "../a.bin",
        "b/%2e%2e/%2e%2e/a.bin",
        r"C:\a.bin",
        r"..\a.bin",
    ] {
        let message = use_all_of(skinned_and_morphed().with_uri(uri).as_bytes()).unwrap_err();
        assert!(
            message.contains("only files in its own folder") && !message.contains("asked for"),
            "{message}"
        );
    }
}

#[test]
fn no_value_anywhere_in_a_file_causes_a_panic() {
    fn pointers(value: &Value, path: String) -> Vec<String> {
        let below: Vec<_> = match value {
            Value::Object(table) => table.iter().map(|(key, it)| (key.clone(), it)).collect(),
            Value::Array(list) => {
                list.iter().enumerate().map(|(key, it)| (key.to_string(), it)).collect()
            }
            _ => Vec::new(),
        };
        let below = below.into_iter().flat_map(|(key, it)| pointers(it, format!("{path}/{key}")));
        below.chain([path.clone()]).filter(|it| !it.is_empty()).collect()
    }
    let values = [
        json!(0),
        json!(1),
        json!(3),
        json!(5120),
        json!(u32::MAX),
        json!(u64::MAX),
        json!(-1e39),
        json!(null),
        json!([]),
        json!({}),
        json!("MAT4"),
    ];
    let (mut read, mut refused) = (0, 0);
    for mut file in [skinned_and_morphed(), two_of_everything(1.0)] {
        for pointer in pointers(&file.json, String::new()) {
            let sound = file.json.pointer(&pointer).unwrap().clone();
            for value in values.iter().chain([&sound]) {
                *file.json.pointer_mut(&pointer).unwrap() = value.clone();
                *(if use_all_of(&file.glb()).is_ok() { &mut read } else { &mut refused }) += 1;
            }
        }
    }
    assert!(read > 300 && refused > 1000, "{read} and {refused}");
}
