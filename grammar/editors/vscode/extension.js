// Starts `irdsl lsp` for TVMScript files, and for Python files that hold some.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const HOLDS_IR = /@[\w.]*\b(ir_module|prim_func|R\.function)\b/;
let client;

function settings() {
  return vscode.workspace.getConfiguration("irdsl");
}

function needsServer(document) {
  if (document.languageId === "python") {
    return settings().get("python") && HOLDS_IR.test(document.getText());
  }
  return document.languageId === "tvmscript";
}

async function start() {
  if (client || !vscode.workspace.textDocuments.some(needsServer)) {
    return;
  }
  const command = settings().get("path");
  const languages = settings().get("python") ? ["tvmscript", "python"] : ["tvmscript"];
  const documentSelector = languages.map((language) => ({ language }));
  client = new LanguageClient("irdsl", "irdsl", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `Could not start "${command} lsp". Install irdsl with its "lsp" extra, or set irdsl.path.`,
    );
  }
}

async function stop() {
  const old = client;
  client = undefined;
  if (old?.isRunning()) {
    await old.stop();
  }
}

function activate(context) {
  const restart = () => stop().then(start);
  context.subscriptions.push(
    vscode.commands.registerCommand("irdsl.restart", restart),
    vscode.workspace.onDidOpenTextDocument(start),
    vscode.workspace.onDidSaveTextDocument(start),
    vscode.workspace.onDidChangeConfiguration((e) => e.affectsConfiguration("irdsl") && restart()),
  );
  return start();
}

module.exports = { activate, deactivate: stop };
