;;; tvmscript-mode.el --- Edit TVMScript, with irdsl as its language server -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "29.1"))

;;; Code:

(require 'python)

(defvar eglot-server-programs)

(defconst tvmscript--keywords
  '(("\\_<[IRT]\\.\\([A-Z]\\w*\\|\\(?:u?int\\|b?float\\)[0-9][a-z0-9_]*\\|bool\\|handle\\)\\_>"
     1 'font-lock-type-face)
    ("\\_<[IRT]\\.\\([a-z][a-z0-9_.]*\\)" 1 'font-lock-builtin-face)))

;;;###autoload
(define-derived-mode tvmscript-mode python-mode "TVMScript"
  "Major mode for TVMScript, the text form of Apache TVM's Relax and TIR."
  (remove-hook 'flymake-diagnostic-functions #'python-flymake t)
  (font-lock-add-keywords nil tvmscript--keywords 'append))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.tvms\\'" . tvmscript-mode))

(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '((tvmscript-mode :language-id "tvmscript") "irdsl" "lsp")))

(provide 'tvmscript-mode)
;;; tvmscript-mode.el ends here
