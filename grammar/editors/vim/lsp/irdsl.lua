-- Neovim 0.11 or later finds this file when asked to `vim.lsp.enable("irdsl")`.

-- What the server also answers about the IR in a Python file.
local IN_PYTHON = { hover = true, definition = true, references = true, codeAction = true }
local attached = {}

return {
  cmd = { "irdsl", "lsp" },
  filetypes = { "tvmscript", "python" },
  root_markers = { "pyproject.toml", ".git" },
  -- Neovim sets `omnifunc`, `tagfunc`, `formatexpr` and `K` by what a client supports as it
  -- attaches. In a Python buffer those stay Python's, so until then the client supports nothing.
  on_init = function(client)
    local supports = client.supports_method
    client.supports_method = function(self, method, buffer)
      local number = type(buffer) == "number" and buffer ~= 0 and buffer
        or vim.api.nvim_get_current_buf()
      local request = type(method) == "string" and method:match("^textDocument/(%a+)")
      if request and not request:match("^did") and vim.bo[number].filetype == "python" then
        return attached[number] == client.id and IN_PYTHON[request] == true
      end
      return supports(self, method, buffer)
    end
  end,
  on_attach = function(client, buffer)
    attached[buffer] = client.id
  end,
}
