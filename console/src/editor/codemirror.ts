// The editor's library. It is loaded when the first editor is shown.

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { go } from "@codemirror/lang-go";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import { bracketMatching, HighlightStyle, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: [tags.string, tags.regexp], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.function(tags.variableName), tags.propertyName, tags.typeName], color: "var(--code-name)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
  ".cm-scroller": { font: "13px/1.6 var(--mono)" },
  ".cm-content": { caretColor: "var(--text)", padding: "10px 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none", padding: "0 6px" },
  ".cm-activeLine": { background: "var(--tint)" },
  ".cm-panels, .cm-tooltip": { background: "var(--sunken)", color: "var(--text)", borderColor: "var(--border)" },
  ".cm-textfield, .cm-button": { background: "var(--surface)", color: "var(--text)", fontSize: "12px" },
  ".cm-panel button[name=close]": { color: "var(--text)" },
});

/** Left to Chromium, text typed over a selection gets an inline style, which the page's policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { selection, readOnly } = view.state;
    if (readOnly) return true;
    // A bracket or a quote is put around the selection.
    if (inputType !== "insertText" || !data || selection.main.empty || /^[([{'"`]$/.test(data)) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

function language(path: string): Extension {
  if (path.endsWith(".py")) return [python(), indentUnit.of("    ")];
  if (path.endsWith(".go")) return [go(), indentUnit.of("\t")];
  if (path.endsWith(".json")) return json();
  return /\.[cm]?[jt]s$/.test(path) ? javascript({ typescript: path.endsWith("ts") }) : [];
}

export interface Document {
  path: string;
  text: string;
  isReadOnly: boolean;
}

export interface CodeMirror {
  /** Each file keeps its cursor and its undo history, unless its text was changed from outside. */
  show: (document: Document) => void;
  destroy: () => void;
}

/** In a shadow root the library adopts its style sheets, so the page's policy need not allow inline styles. */
export function mount(host: HTMLElement, onChange: (text: string) => void): CodeMirror {
  const root = host.attachShadow({ mode: "open" });
  const view = new EditorView({ root, parent: root });
  const states = new Map<string, EditorState>();
  let shown = "";

  const create = ({ path, text, isReadOnly }: Document) =>
    EditorState.create({
      doc: text,
      extensions: [
        [lineNumbers(), highlightActiveLine(), highlightSpecialChars(), highlightSelectionMatches()],
        [history(), indentOnInput(), bracketMatching(), closeBrackets(), autocompletion(), typeOverSelection],
        keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
        [theme, syntaxHighlighting(colours), language(path)],
        EditorState.readOnly.of(isReadOnly),
        text.includes("\r\n") && !/(?<!\r)\n/.test(text) ? EditorState.lineSeparator.of("\r\n") : [],
        EditorView.contentAttributes.of({ "aria-label": path }),
        EditorView.updateListener.of((update) => update.docChanged && onChange(update.state.sliceDoc())),
      ],
    });

  return {
    show(document) {
      states.set(shown, view.state);
      shown = document.path;
      const known = states.get(shown);
      const fits = known?.readOnly === document.isReadOnly && known.doc.eq(known.toText(document.text));
      if (!fits || known !== view.state) view.setState(fits ? known : create(document));
    },
    destroy: () => view.destroy(),
  };
}
