import streamlit as st

from heedmap.pages.navigation import main

app = st.App(main)
