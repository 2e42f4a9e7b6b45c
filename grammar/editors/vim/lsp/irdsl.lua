-- Neovim 0.11 or later finds this file when asked to `vim.lsp.enable("irdsl")`.
return {
  cmd = { "irdsl", "lsp" },
  filetypes = { "tvmscript", "python" },
  root_markers = { "pyproject.toml", ".git" },
}
