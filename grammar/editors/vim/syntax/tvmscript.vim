" Vim syntax file for TVMScript, the text form of Apache TVM's Relax and TIR.
if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "tvmscript"

" With the dot as a letter, `R.nn.relu` is one keyword, and Vim finds it by hash.
syntax iskeyword @,48-57,_,192-255,.

syntax keyword tvmscriptStatement as assert break continue global lambda nonlocal pass return with
syntax keyword tvmscriptStatement class def nextgroup=tvmscriptDefinition skipwhite
syntax keyword tvmscriptConditional elif else if
syntax keyword tvmscriptRepeat for while
syntax keyword tvmscriptInclude from import
syntax keyword tvmscriptWordOperator and in is not or
syntax keyword tvmscriptConstant False None True
syntax match tvmscriptDefinition /\k\+/ contained
syntax match tvmscriptDecorator /^\s*\zs@\k\+/
syntax match tvmscriptComment /#.*/ contains=@Spell

syntax match tvmscriptNumber /\v<%(0[xXoObB]\w+|\.?\d[0-9_.]*%([eE][-+]?\d+)?)/
syntax match tvmscriptEscape /\\\_./ contained
syntax region tvmscriptString start=/\z(["']\)/ end=/\z1\|$/ contains=tvmscriptEscape
syntax region tvmscriptString start=/\z("""\|'''\)/ end=/\z1/ contains=tvmscriptEscape

" A metadata table is one long string, so only a definition is a safe place to start from.
syntax sync match tvmscriptSync grouphere NONE /^\s*\%(def\|class\)\s/

highlight default link tvmscriptStatement Statement
highlight default link tvmscriptConditional Conditional
highlight default link tvmscriptRepeat Repeat
highlight default link tvmscriptInclude Include
highlight default link tvmscriptWordOperator Operator
highlight default link tvmscriptConstant Constant
highlight default link tvmscriptDefinition Function
highlight default link tvmscriptDecorator PreProc
highlight default link tvmscriptComment Comment
highlight default link tvmscriptNumber Number
highlight default link tvmscriptEscape SpecialChar
highlight default link tvmscriptString String
highlight default link tvmscriptType Type
highlight default link tvmscriptForm Keyword
highlight default link tvmscriptOperator Function

" The rest is written by generate.py, from irdsl's tables.
syntax match tvmscriptType /\v<T\.%(bool|handle|%(u?int|b?float)[0-9]+%(_e[0-9]m[0-9][a-z0-9]*)?%(x[0-9]+)?)>/
