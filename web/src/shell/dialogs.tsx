/** The one dialog that is open. It is held here so that it outlives the menu or row that opened it. */

import { signal } from "@preact/signals";
import { Fragment, type VNode } from "preact";

export interface DialogProps {
  onClose: () => void;
}

const current = signal<{ key: number; draw: (props: DialogProps) => VNode } | null>(null);
let opened = 0;

export function openDialog(draw: (props: DialogProps) => VNode): void {
  current.value = { key: ++opened, draw };
}

export function OpenDialog() {
  const shown = current.value;
  const onClose = () => current.peek() === shown && (current.value = null);
  return shown && <Fragment key={shown.key}>{shown.draw({ onClose })}</Fragment>;
}
