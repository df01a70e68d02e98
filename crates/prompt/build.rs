fn main() {
    // `include_dir!` does not tell cargo what it read, so a changed or new prompt would be missed.
    println!("cargo::rerun-if-changed=../../prompts");
}
