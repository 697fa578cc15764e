import pytest


@pytest.fixture
def bench(project):
    project.env["STEPWELL_EMBEDDINGS"] = "none"
    project.add(
        "bench",
        """
        class Echo(CapabilityContext):
            CONTEXT_TYPE: ClassVar[str] = "ECHO"
            text: str

        @capability_node
        class Repeat(BaseCapability):
            name = "echo"
            description = "Echo a text"
            provides = ["ECHO"]

            def typing_help(self, text):
                from stepwell import TypingHelp

                return TypingHelp("An echo" * (":" in text), ["say it again"])

            async def execute(self):
                print("a stray print")
                note("echo")
                return self.store_output_context(Echo(text=self.get_task_objective()))

        @capability_node
        class Wait(BaseCapability):
            name = "wait"
            description = "Wait patiently"
            requires = ["ECHO"]

            async def execute(self):
                note("wait")
                await until("go")

        @capability_node
        class Launch(BaseCapability):
            name = "launch"
            description = "Launch the probe"
            requires_approval = True

            async def execute(self):
                note("launch")
        """,
    )
    return project
