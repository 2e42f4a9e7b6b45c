// Prints, as JSON, each token of standard input with its innermost scope in vscode-textmate.
const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main(grammarPath) {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => JSON.parse(fs.readFileSync(grammarPath, "utf8")),
  });
  const grammar = await registry.loadGrammar("source.tvmscript");
  const found = [];
  let state = textmate.INITIAL;
  for (const line of fs.readFileSync(0, "utf8").split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    found.push(tokens.map((token) => [token.startIndex, token.endIndex, token.scopes.at(-1)]));
    state = ruleStack;
  }
  console.log(JSON.stringify(found));
}

main(process.argv[2]);
