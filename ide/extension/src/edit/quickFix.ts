import * as vscode from "vscode";

/** Offers Fix Bug among the quick fixes of an error or a warning. */
export function offerQuickFix(): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  const provideCodeActions: vscode.CodeActionProvider["provideCodeActions"] = (
    _document,
    _range,
    context,
  ) => {
    const problem = context.diagnostics.find(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
    if (!problem) return [];
    const action = new vscode.CodeAction("Fix with Pantheon", kind);
    // An empty range stands for the function around it: the fault is often not on the marked line.
    const place = new vscode.Range(problem.range.start, problem.range.start);
    action.command = { title: action.title, command: "pantheon.fixBug", arguments: [place] };
    action.diagnostics = [problem];
    return [action];
  };
  return vscode.languages.registerCodeActionsProvider(
    [{ scheme: "file" }, { scheme: "untitled" }],
    { provideCodeActions },
    { providedCodeActionKinds: [kind] },
  );
}
