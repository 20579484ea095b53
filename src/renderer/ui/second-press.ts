const CONTROL = 'button, a, label, summary, [role=menuitem], [role=menuitemradio], [role=option], [role=radio]'

/** Toggles, and controls marked `data-repeats`, such as Zoom in, are meant to be pressed again at once. */
const REPEATS = '[data-repeats], [aria-pressed], [aria-expanded]:not([aria-haspopup]), :not(button)'

const controlAt = ({ target }: Event) => (target instanceof Element ? target.closest(CONTROL) : null)

function swallow(event: Event): void {
  event.preventDefault()
  event.stopImmediatePropagation()
}

/**
 * The first click of a double click often puts another control under the pointer, and a held key goes on to the next one
 * in focus. Neither may act there. Nor does a button act twice for one double click.
 */
export function ignoreSecondPresses(): void {
  let first: Element | null = null
  function onMouse(event: MouseEvent) {
    const control = controlAt(event)
    if (event.detail === 1 && event.type === 'mousedown') first = control
    if (event.detail > 1 && (control !== first || control?.matches(REPEATS) === false)) swallow(event)
  }
  function onKey(event: KeyboardEvent) {
    if (event.repeat && (event.key === 'Escape' || (event.key === 'Enter' && controlAt(event)))) swallow(event)
  }
  addEventListener('mousedown', onMouse, true)
  addEventListener('click', onMouse, true)
  addEventListener('keydown', onKey, true)
}
