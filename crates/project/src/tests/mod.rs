mod detection;
mod formatting;
mod settings;
mod workspaces;

use pantheon_protocol::Recipe;

use crate::{Files, Plan, Settings};

const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";
const NPM_TEST: &str = r#"{"scripts": {"test": "node --test"}}"#;

#[derive(Default)]
struct Repo {
    files: Vec<(String, String)>,
    settings: Settings,
}

fn repo(files: &[(&str, &str)]) -> Repo {
    Repo {
        files: files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect(),
        ..Repo::default()
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// Each step as `folder: command`.
fn commands(recipes: &[Recipe]) -> Vec<String> {
    recipes
        .iter()
        .flat_map(|recipe| recipe.steps.iter().map(|step| format!("{}: {}", recipe.folder, step.command)))
        .collect()
}

impl Repo {
    fn set(self, settings: &str) -> Self {
        Self { settings: Settings::parse(settings).unwrap(), ..self }
    }

    fn with<T>(&self, work: impl FnOnce(&Files) -> T) -> T {
        let paths: Vec<_> = self.files.iter().map(|(path, _)| path.clone()).collect();
        let read =
            |wanted: &str| self.files.iter().find(|(path, _)| path == wanted).map(|(_, text)| text.clone());
        work(&Files { paths: &paths, read: &read })
    }

    /// Also checks that what `gods init` writes would change nothing.
    fn change(&self, touched: &[&str]) -> Plan {
        self.with(|files| {
            let written = crate::initial_settings(files).unwrap_or_default();
            let recipes = |settings: &Settings| crate::for_change(settings, files, &owned(touched)).recipes;
            assert_eq!(
                recipes(&Settings::parse(&written).unwrap()),
                recipes(&Settings::default()),
                "{written}"
            );
            crate::for_change(&self.settings, files, &owned(touched))
        })
    }

    fn steps(&self, touched: &[&str]) -> Vec<String> {
        commands(&self.change(touched).recipes)
    }

    fn recipe(&self, touched: &str) -> Recipe {
        let [recipe] = self.change(&[touched]).recipes.try_into().unwrap();
        recipe
    }
}
