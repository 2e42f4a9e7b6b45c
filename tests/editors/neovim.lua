-- Opens a file as docs/editors.md sets Neovim up, and prints what the server says, as JSON.
local runtime, python, file = unpack(arg)
vim.opt.runtimepath:append(runtime)
vim.cmd("filetype plugin on | runtime! ftdetect/tvmscript.vim")
vim.lsp.config("irdsl", { cmd = { python, "-m", "irdsl", "lsp" } })
vim.lsp.enable("irdsl")
vim.cmd.edit(file)

local function wait_for_diagnostics(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == count end), "no diagnostics")
end

wait_for_diagnostics(1)
local found = vim.diagnostic.get(0)[1]
local client = vim.lsp.get_clients()[1]
vim.api.nvim_buf_set_text(0, found.lnum, found.col, found.end_lnum, found.end_col, { "y" })
wait_for_diagnostics(0)

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
local hover = client:request_sync("textDocument/hover", params, 60000).result
params.newName = "total"
local edit = client:request_sync("textDocument/rename", params, 60000).result
vim.lsp.util.apply_workspace_edit(edit, client.offset_encoding)
vim.lsp.buf.format({ timeout_ms = 60000 })

local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)

-- In a Python file, the server must leave Python's own completion and `K` alone.
local function defaults() return { vim.bo.omnifunc, vim.bo.tagfunc, vim.bo.formatexpr, vim.fn.maparg("K", "n") } end
vim.cmd("enew! | setlocal filetype=python")
local before = defaults()
vim.fn.writefile({ "@T.prim_func(s_tir=True)", "def f(n: T.int32):", "    T.evaluate(n + m)" }, file .. ".py")
vim.cmd.edit({ file .. ".py", bang = true })
wait_for_diagnostics(1)
local python = { before = before, after = defaults(), hover = client:supports_method("textDocument/hover", 0) }

io.stdout:write(vim.json.encode({ python = python, message = found.message, hover = hover.contents.value, lines = lines }))
