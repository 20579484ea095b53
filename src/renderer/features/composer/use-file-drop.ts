import { type RefObject, useEffect, useEffectEvent, useState } from 'react'

/**
 * Takes the files that are dropped anywhere on the pane that holds `element`, or on the dialog that does.
 * Returns whether files are being dragged over it.
 */
export function useFileDrop(element: RefObject<HTMLElement | null>, onDrop: (files: File[]) => void): boolean {
  const [over, setOver] = useState(false)

  const follow = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    setOver(event.type === 'dragover')
    if (event.type === 'drop') onDrop([...event.dataTransfer.files])
  })

  useEffect(() => {
    const pane = element.current?.closest<HTMLElement>('[data-panel], [role=dialog]')
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const)
      pane?.addEventListener(type, (event) => follow(event), { signal: listening.signal })
    return () => listening.abort()
  }, [element])

  return over
}
