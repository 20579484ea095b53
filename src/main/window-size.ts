import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { app, type BrowserWindow, screen } from 'electron'
import writeFileAtomic from 'write-file-atomic'
import { z } from 'zod'

const sizeSchema = z.object({ width: z.int().positive(), height: z.int().positive(), maximized: z.boolean() })
type Size = z.infer<typeof sizeSchema>

const FIRST_SIZE: Size = { width: 1400, height: 860, maximized: false }
const file = () => join(app.getPath('userData'), 'size.json')

function readSize(): Size {
  try {
    return sizeSchema.parse(JSON.parse(readFileSync(file(), 'utf8')))
  } catch {
    return FIRST_SIZE
  }
}

/** The size that the window last had, cut down to the present screen. */
export function rememberedSize(): Size {
  const { width, height, maximized } = readSize()
  const room = screen.getPrimaryDisplay().workAreaSize
  return { width: Math.min(width, room.width), height: Math.min(height, room.height), maximized }
}

export function rememberSize(window: BrowserWindow): void {
  const { width, height } = window.getNormalBounds()
  try {
    writeFileAtomic.sync(file(), JSON.stringify({ width, height, maximized: window.isMaximized() }))
  } catch (error) {
    // A full disk must not keep the window from closing.
    console.error(error)
  }
}
