import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { app, type BrowserWindow, screen } from 'electron'
import writeFileAtomic from 'write-file-atomic'
import { z } from 'zod'

const length = z.int().positive()
const placeSchema = z.object({ x: z.int(), y: z.int(), width: length, height: length, maximized: z.boolean() })
type Place = z.infer<typeof placeSchema>

const FIRST_SIZE = { width: 1400, height: 860 }
const file = () => join(app.getPath('userData'), 'place.json')

function readPlace(): Place | undefined {
  try {
    return placeSchema.parse(JSON.parse(readFileSync(file(), 'utf8')))
  } catch {
    return undefined
  }
}

/** Where the window last was, brought wholly onto a screen that is still there. The first time, it is centred. */
export function rememberedPlace(): Partial<Place> {
  const last = readPlace()
  const room = (last ? screen.getDisplayMatching(last) : screen.getPrimaryDisplay()).workArea
  const width = Math.min((last ?? FIRST_SIZE).width, room.width)
  const height = Math.min((last ?? FIRST_SIZE).height, room.height)
  if (!last) return { width, height }
  const x = Math.max(room.x, Math.min(last.x, room.x + room.width - width))
  const y = Math.max(room.y, Math.min(last.y, room.y + room.height - height))
  return { x, y, width, height, maximized: last.maximized }
}

export function rememberPlace(window: BrowserWindow): void {
  try {
    writeFileAtomic.sync(file(), JSON.stringify({ ...window.getNormalBounds(), maximized: window.isMaximized() }))
  } catch (error) {
    // A full disk must not keep the window from closing.
    console.error(error)
  }
}
