import { FitAddon } from '@xterm/addon-fit'
import { type ITheme, Terminal } from '@xterm/xterm'
import '@xterm/xterm/css/xterm.css'
import { useEffect, useRef } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { engine } from '../../client/engine'
import { showFailure } from '../../ui/toast'
import { COLOURS } from './colours'
import { poll } from './poll'

const READ_MS = 60
// biome-ignore lint/suspicious/noControlCharactersInRegex: what the emulator itself answers to queries, which may be long past
const REPLY = /^\x1b(\[[?>]?[\d;$]*[cnRty]|[\]P].*|\[[IO])$/s

/** The emulator needs plain colours, so the page is asked what ours come to now. */
function themeIn(element: HTMLElement): ITheme {
  const resolve = (colour: string) => {
    element.style.color = colour
    return getComputedStyle(element).color
  }
  const palette = Object.entries(COLOURS).flatMap(([name, colour]) =>
    [name, `bright${name.charAt(0).toUpperCase()}${name.slice(1)}`].map((key) => [key, resolve(colour)]),
  )
  const [background, selectionBackground, foreground] = ['card', 'line-strong', 'ink'].map((name) =>
    resolve(`var(--color-${name})`),
  )
  return { ...Object.fromEntries(palette), background, selectionBackground, foreground, cursor: foreground }
}

export interface EmulatorProps {
  run: RunKey
  id: number
  label: string
  autoFocus?: boolean
}

export default function Emulator({ run, id, label, autoFocus }: EmulatorProps) {
  const holder = useRef<HTMLDivElement>(null)
  useEffect(() => {
    const element = holder.current
    if (!element) return
    const terminal = new Terminal({
      fontFamily: getComputedStyle(element).fontFamily,
      fontSize: 12,
      lineHeight: 1.25,
      minimumContrastRatio: 4.5,
      theme: themeIn(element),
      linkHandler: { activate() {} },
    })
    const fit = new FitAddon()
    terminal.loadAddon(fit)
    terminal.open(element)
    fit.fit()
    terminal.textarea?.setAttribute('aria-label', label)
    // Tab has to lead out again.
    terminal.attachCustomKeyEventHandler(({ key }) => key !== 'Tab')
    terminal.onData((data) => {
      if (!REPLY.test(data)) engine.call('terminalInput', { run, id, data }).catch(showFailure)
    })
    if (autoFocus) terminal.focus()

    const sizes = new ResizeObserver(() => fit.fit())
    sizes.observe(element)
    const scheme = matchMedia('(prefers-color-scheme: dark)')
    scheme.onchange = () => {
      terminal.options.theme = themeIn(element)
    }
    let from = 0
    const stop = poll(async (signal) => {
      // A lost host takes the terminal off the list, and this with it.
      const output = await engine.call('terminalOutput', { run, id, from }).catch(() => null)
      if (!output?.text || signal.aborted) return
      from = output.end
      terminal.write(output.text)
    }, READ_MS)
    return () => {
      stop()
      sizes.disconnect()
      scheme.onchange = null
      terminal.dispose()
    }
  }, [run, id, label, autoFocus])
  return <div ref={holder} className="h-full font-mono [&_.xterm-viewport]:bg-card!" />
}
