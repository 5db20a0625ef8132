import streamlit as st

from heedmap.launcher import server_parts
from heedmap.pages.navigation import main

app = st.App(main, **server_parts())
