import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app/app'
import { listenForShortcuts } from './app/commands'
import { followIntents } from './app/intents'
import { followOverview } from './app/overview'

const root = document.getElementById('root')
if (!root) throw new Error('The page has no root element.')

followOverview()
listenForShortcuts()
// The first frame already shows the folder that the app was started on.
await followIntents()

createRoot(root).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
