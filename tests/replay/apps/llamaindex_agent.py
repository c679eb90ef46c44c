from llama_index.core import Document, VectorStoreIndex
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI

CITIES = "Lyon", "Oslo", "Porto"
reports = [Document(text=f"It is sunny in {city}.") for city in CITIES]
index = VectorStoreIndex.from_documents(reports, embed_model=OpenAIEmbedding(embed_batch_size=3))
llm = OpenAI("gpt-4o-mini", system_prompt="Be brief.")
print(index.as_query_engine(llm, similarity_top_k=1).query("How is the weather in Lyon?"))
