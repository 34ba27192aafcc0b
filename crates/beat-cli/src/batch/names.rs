//! A name of its own for each input's output.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use anyhow::{Result, bail};

use super::inputs::Input;
use crate::console::note;

/// How much of an input's path its output's name keeps.
struct Name {
    /// Absolute, so that there are always folders to tell two inputs apart by.
    path: PathBuf,
    depth: usize,
    keeps_extension: bool,
}

impl Name {
    fn folders(&self) -> Vec<Component<'_>> {
        let parts = self.path.parent().into_iter().flat_map(Path::components);
        parts
            .filter(|part| matches!(part, Component::Normal(_)))
            .collect()
    }

    fn output(&self, extension: &str) -> PathBuf {
        let folders = self.folders();
        let stem = if self.keeps_extension {
            self.path.file_name()
        } else {
            self.path.file_stem()
        };
        let mut file = OsString::from(stem.filter(|stem| *stem != "-").unwrap_or("stdin".as_ref()));
        file.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
        folders[folders.len().saturating_sub(self.depth)..]
            .iter()
            .collect::<PathBuf>()
            .join(file)
    }
}

/// The paths of the outputs, below their folder.
///
/// Inputs that would share a name keep their extensions if they lie side by side, and else as many
/// more folders as tell them apart.
pub fn assign(inputs: &[Input], base: Option<&Path>, extension: &str) -> Result<Vec<PathBuf>> {
    let base = base.map(std::path::absolute).transpose()?;
    let mut names = Vec::with_capacity(inputs.len());
    for input in inputs {
        let path = std::path::absolute(&input.path)?;
        let depth = match base.as_ref().map(|base| path.strip_prefix(base)) {
            None => input.depth,
            Some(Ok(below)) => below.iter().count().saturating_sub(1),
            Some(Err(_)) => bail!(
                "{} is not below the folder given to --base",
                input.path.display()
            ),
        };
        names.push(Name {
            path,
            depth,
            keeps_extension: false,
        });
    }
    let mut renamed = vec![false; names.len()];
    loop {
        let outputs: Vec<PathBuf> = names.iter().map(|name| name.output(extension)).collect();
        let mut sharing: HashMap<OsString, Vec<usize>> = HashMap::new();
        for (index, output) in outputs.iter().enumerate() {
            let ignores_case = cfg!(any(windows, target_os = "macos"));
            let key = if ignores_case {
                output.to_string_lossy().to_lowercase().into()
            } else {
                output.into()
            };
            sharing.entry(key).or_default().push(index);
        }
        sharing.retain(|_, group| group.len() > 1);
        if sharing.is_empty() {
            for ((input, output), _) in inputs
                .iter()
                .zip(&outputs)
                .zip(renamed)
                .filter(|(_, renamed)| *renamed)
            {
                note(format_args!(
                    "{}: shares its stem, so its output is {}",
                    input.path.display(),
                    output.display()
                ));
            }
            return Ok(outputs);
        }
        for group in sharing.values() {
            let side_by_side = group
                .iter()
                .all(|&index| names[index].folders() == names[group[0]].folders());
            let mut changed = false;
            for &index in group {
                let name = &mut names[index];
                renamed[index] = true;
                if side_by_side {
                    changed |= !std::mem::replace(&mut name.keeps_extension, true);
                } else if name.depth < name.folders().len() {
                    name.depth += 1;
                    changed = true;
                }
            }
            if !changed {
                let [one, other] = [0, 1].map(|at| inputs[group[at]].path.display());
                bail!("{one} and {other} would share an output; rename one of them");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_with_one_stem_get_outputs_of_their_own() {
        let cases = [
            ("/m/Mr. X.mp3", "Mr. X.beats"),
            ("/m/a.wav", "a.wav.beats"),
            ("/m/a.mp3", "a.mp3.beats"),
            ("/m/one/cd/b.wav", "one/cd/b.beats"),
            ("/m/two/cd/b.wav", "two/cd/b.beats"),
            ("-", "stdin.beats"),
        ];
        let inputs = cases.map(|(path, _)| Input {
            path: path.into(),
            depth: 0,
        });
        assert_eq!(
            assign(&inputs, None, "beats").unwrap(),
            cases.map(|(_, output)| PathBuf::from(output))
        );
        assert_eq!(
            assign(&inputs[3..4], Some("/m".as_ref()), "mid").unwrap(),
            [Path::new("one/cd/b.mid")]
        );
    }
}
