//! Zed starts a language server only through an extension's code.

use zed_extension_api as zed;

struct TvmScript;

impl zed::Extension for TvmScript {
    fn new() -> Self {
        TvmScript
    }

    fn language_server_command(
        &mut self,
        _: &zed::LanguageServerId,
        worktree: &zed::Worktree,
    ) -> zed::Result<zed::Command> {
        let command = worktree.which("irdsl").ok_or("irdsl is not on the PATH")?;
        Ok(zed::Command { command, args: vec!["lsp".into()], env: worktree.shell_env() })
    }
}

zed::register_extension!(TvmScript);
