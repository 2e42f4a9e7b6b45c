autocmd BufNewFile,BufRead *.tvms setlocal filetype=tvmscript
