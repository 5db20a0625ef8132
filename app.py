import streamlit as st

from heedmap.pages.navigation import main
from heedmap.server.launcher import server_parts

app = st.App(main, **server_parts())
